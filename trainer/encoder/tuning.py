"""Makes a published network quick, as far as its embeddings of the user's speech stay what they were."""

import logging
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from sklearn.preprocessing import normalize

from edge.graph import Graph, onnxruntime
from trainer.encoder.rewrites import rewritten
from trainer.errors import TrainerError
from trainer.graphs.tensor import IR_VERSION, OPSET

LEAST_COSINE = 0.95  # to the published network's embeddings; two seconds of one voice differ ten times as much
PLANAR = ["Conv", "Add", "Relu"]

log = logging.getLogger(__name__)


def tuned(network: onnx.ModelProto, samples: Sequence[np.ndarray]) -> onnx.ModelProto:
    """`samples` are inputs of the network. Half set the ranges of its integers, and half check the result."""
    try:
        exact = _optimised(onnx.version_converter.convert_version(_optimised(network), OPSET))
        wanted = embeddings(exact, samples[1::2])
    except Exception as error:  # neither library's errors share a base class
        raise TrainerError(f"Cannot run the encoder on one second of speech, in opset {OPSET}: {error}") from error
    products = _optimised(rewritten(exact))
    for candidate in (_integer_convolutions(products, samples[::2]), products):
        if np.mean(np.sum(wanted * embeddings(candidate, samples[1::2]), axis=1)) >= LEAST_COSINE:
            return candidate
    log.warning("Eight-bit arithmetic changes this encoder's embeddings too much. It keeps its slower floats.")
    return exact


def _optimised(network: onnx.ModelProto) -> onnx.ModelProto:
    """Constants folded and transposes cancelled. At this level onnxruntime writes plain ONNX, for any processor."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.log_severity_level = 4
    with TemporaryDirectory() as folder:
        options.optimized_model_filepath = f"{folder}/network.onnx"
        onnxruntime.InferenceSession(network.SerializeToString(), options, providers=["CPUExecutionProvider"])
        return _plain(onnx.load(options.optimized_model_filepath))


def _plain(network: onnx.ModelProto) -> onnx.ModelProto:
    """Without the operator sets that onnxruntime lists whether they are used or not."""
    graph, opsets = network.graph, [opset for opset in network.opset_import if not opset.domain]
    del graph.value_info[:]
    return onnx.shape_inference.infer_shapes(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION))


def _integer_convolutions(network: onnx.ModelProto, samples: Sequence[np.ndarray]) -> onnx.ModelProto:
    """Quantises the convolutions over time and frequency, and the sums between them, with fixed ranges."""
    from onnxruntime import quantization  # here, because it takes a second to import

    class Samples(quantization.CalibrationDataReader):
        feeds = ({network.graph.input[0].name: sample} for sample in samples)

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.feeds, None)

    planes = {tensor.name for tensor in network.graph.value_info if len(tensor.type.tensor_type.shape.dim) == 4}
    for node in network.graph.node:
        node.name = node.output[0]
    chosen = [node.name for node in network.graph.node if node.name in planes and node.op_type in PLANAR]
    if not chosen:
        return network
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "floats.onnx"), Path(folder, "integers.onnx")
        onnx.save(network, source)
        logging.disable(logging.WARNING)  # its advice to optimise first, which has been done
        quantization.quantize_static(
            source,
            target,
            Samples(),
            op_types_to_quantize=PLANAR,
            nodes_to_quantize=chosen,
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,
        )
        logging.disable(logging.NOTSET)
        return _plain(onnx.load(target))


def embeddings(network: onnx.ModelProto, samples: Sequence[np.ndarray]) -> np.ndarray:
    """[samples, embedding], of unit length."""
    graph = Graph(network.SerializeToString())
    (name,), (result,) = graph.inputs, graph.outputs
    return normalize(np.concatenate([graph({name: sample})[result] for sample in samples]))
