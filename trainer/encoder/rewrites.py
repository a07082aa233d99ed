"""Rewrites the one-dimensional part of a fixed-shape network as products of eight-bit matrices.

Encoders are exported with time as the last axis. onnxruntime neither packs the weights of such convolutions nor runs
them well in eight bits, but it does both for a MatMul. The transposes around each one cancel when it optimises.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, TensorProto
from onnx.helper import get_attribute_value, make_graph, make_model, make_node
from onnx.numpy_helper import from_array, to_array

SWAP = [0, 2, 1]  # of channels and time
LEVELS = 63  # of a weight; with more, the sums saturate on x86 processors without VNNI


class Editor:
    """Collects new nodes, with each old tensor's shape, value and origin at hand."""

    def __init__(self, model: onnx.ModelProto) -> None:
        graph = onnx.shape_inference.infer_shapes(model).graph
        self.constants = {tensor.name: to_array(tensor) for tensor in graph.initializer}
        self.sources = {name: node for node in graph.node for name in node.output}
        self.shapes = {
            tensor.name: [axis.dim_value for axis in tensor.type.tensor_type.shape.dim]
            for tensor in (*graph.input, *graph.value_info)
        }
        self.nodes: list[NodeProto] = []

    def add(self, operator: str, *operands: str | np.ndarray, **attributes: Any) -> str:
        """Returns the name of the result."""
        name = f"edit{len(self.nodes)}"
        inputs = [x if isinstance(x, str) else f"{name}.{index}" for index, x in enumerate(operands)]
        self.constants |= {key: x for key, x in zip(inputs, operands, strict=True) if not isinstance(x, str)}
        self.nodes.append(make_node(operator, inputs, [name], **attributes))
        return name


def rewritten(model: onnx.ModelProto) -> onnx.ModelProto:
    editor, graph = Editor(model), model.graph
    for node in graph.node:
        attributes = {attribute.name: get_attribute_value(attribute) for attribute in node.attribute}
        result = RULES[node.op_type](editor, node, attributes) if node.op_type in RULES else None
        editor.nodes.append(make_node("Identity", [result], node.output) if result else node)
    needed, nodes = {tensor.name for tensor in graph.output}, []
    for node in reversed(editor.nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.append(node)
    constants = [from_array(value, name) for name, value in editor.constants.items() if name in needed]
    edited = make_graph(nodes[::-1], graph.name, graph.input, graph.output, constants)
    return make_model(edited, opset_imports=model.opset_import, ir_version=model.ir_version)


def _convolution(editor: Editor, node: NodeProto, attributes: dict[str, Any]) -> str | None:
    """Each step's taps, side by side, times one matrix."""
    x, weights, *bias = node.input
    kernel, shape = editor.constants.get(weights), editor.shapes.get(x, [])
    plain = attributes.get("group", 1) == 1 and attributes.get("auto_pad", b"NOTSET") == b"NOTSET"
    if kernel is None or len(shape) != 3 or not all(shape) or not plain:
        return None
    (stride,), (dilation,) = attributes.get("strides", [1]), attributes.get("dilations", [1])
    (before, after), taps = attributes.get("pads", [0, 0]), dilation * np.arange(kernel.shape[2])
    starts = np.arange(0, before + shape[2] + after - taps[-1], stride)
    levels = editor.add("DynamicQuantizeLinear", _taps(editor, x, starts[:, None] + taps, before, after))
    editor.nodes[-1].output.extend([step := f"{levels}.step", zero := f"{levels}.zero"])
    matrix = kernel.T.reshape(-1, len(kernel))
    steps = np.abs(matrix).max(0) / LEVELS + np.float32(1e-12)
    product = editor.add("MatMulInteger", levels, np.rint(matrix / steps).astype(np.int8), zero)
    rows = editor.add("Mul", editor.add("Cast", product, to=TensorProto.FLOAT), editor.add("Mul", step, steps))
    return editor.add("Transpose", editor.add("Add", rows, *bias) if bias else rows, perm=SWAP)


def _taps(editor: Editor, x: str, indices: np.ndarray, before: int, after: int) -> str:
    """[1, steps, taps × channels]. indices: [steps, taps], into the padded time axis."""
    rows = editor.add("Transpose", x, perm=SWAP)
    if indices.shape == (editor.shapes[x][2], 1) and not before + after:
        return rows
    padded = editor.add("Pad", rows, np.array([0, before, 0, 0, after, 0]))
    gathered = editor.add("Gather", padded, indices.ravel(), axis=1)
    return editor.add("Reshape", gathered, np.array([1, len(indices), -1]))


def _normalisation(editor: Editor, node: NodeProto, attributes: dict[str, Any]) -> str | None:
    """As a scale and a shift, which a transpose can pass."""
    x, *moments = node.input
    if len(editor.shapes.get(x, ())) != 3:
        return None
    scale, shift, mean, variance = (editor.constants[name] for name in moments)
    scale = scale / np.sqrt(variance + np.float32(attributes.get("epsilon", 1e-5)))
    rows = editor.add("Mul", editor.add("Transpose", x, perm=SWAP), scale)
    return editor.add("Transpose", editor.add("Add", rows, shift - scale * mean), perm=SWAP)


def _segment_means(editor: Editor, node: NodeProto, _: dict[str, Any]) -> str | None:
    """CAM++ averages two-second segments and spreads the means over time again. A piece has one, which broadcasts."""
    for operator in ("Reshape", "Expand", "Unsqueeze", "AveragePool"):
        node = editor.sources.get(node.input[0], NodeProto())
        if node.op_type != operator:
            return None
    if editor.shapes.get(node.output[0], [])[2:] != [1]:
        return None
    return editor.add("ReduceMean", node.input[0], axes=[2])


RULES: dict[str, Callable[[Editor, NodeProto, dict[str, Any]], str | None]] = {
    "Conv": _convolution,
    "BatchNormalization": _normalisation,
    "Slice": _segment_means,
}
