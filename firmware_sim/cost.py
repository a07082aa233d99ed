"""What the runtime's work is charged, in instructions. It follows from the graphs' shapes, so it never varies.

The constants are fitted to `firmware-sim bench` on a Cortex-A53, and a test holds them to it.
"""

import json
import math
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from edge.graph import Graph, onnxruntime
from firmware_sim.arm.guest import sample_inputs

PER_NODE, PER_MULTIPLY_ADD, PER_RESULT = 5500, 0.31, 1.5
PYTHON_PER_RUN, PYTHON_PER_BLOCK = 26_000, 21_000
RESAMPLING_PER_FRAME = 60


def block_instructions(frames: int) -> float:
    """For a block of the sound card to reach the voice detector."""
    return PYTHON_PER_BLOCK + RESAMPLING_PER_FRAME * frames


@cache
def graph_instructions(source: bytes, speakers: int = 1) -> float:
    """For one run, without the Python around it."""
    return sum(map(_node_instructions, _nodes(source, speakers)))


def _nodes(source: bytes, speakers: int) -> list[dict[str, Any]]:
    """onnxruntime's profiler gives each node's shapes without the onnx package. Its timings are ignored."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.enable_profiling = 1, True
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED  # the same on any host
    options.add_session_config_entry("session.disable_prepacking", "1")  # packed weights show no shape
    with TemporaryDirectory() as folder:
        options.profile_file_prefix = f"{folder}/profile"
        session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
        session.run(None, sample_inputs(Graph(source), speakers))
        events = json.loads(Path(session.end_profiling()).read_bytes())
    return [event["args"] for event in events if event["cat"] == "Node" and "output_type_shape" in event["args"]]


def _node_instructions(node: dict[str, Any]) -> float:
    inputs, outputs = (
        [shape for typed in node[key] for shape in typed.values()] for key in ("input_type_shape", "output_type_shape")
    )
    results, multiply_adds = sum(map(math.prod, outputs)), 0
    if node["op_name"].endswith(("MatMul", "Gemm")):  # [rows, inner] @ [inner, columns]
        multiply_adds = math.prod(inputs[0]) * math.prod(outputs[0][-1:])
    elif node["op_name"].endswith("Conv"):
        kernel = inputs[3 if node["op_name"] == "QLinearConv" else 1]
        multiply_adds = results * math.prod(kernel[1:])
    return PER_NODE + PER_MULTIPLY_ADD * multiply_adds + PER_RESULT * results
