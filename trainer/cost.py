"""What a plan costs on a device: counted from its graphs, so that the figure is the same on every run."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import onnx

from edge.blocks import BLOCK_SECONDS
from edge.graph import SPEAKERS, Graph
from edge.pipeline import Pipeline
from trainer.families.encoder import PIECE_SECONDS
from trainer.gmm import Gmm
from trainer.graphs.assembly import Parts
from trainer.learning.stream import reused
from trainer.plan import Plan
from trainer.streams.encoder import EncoderStream
from trainer.streams.gmm import GmmStream

RUN_SECONDS = dict.fromkeys(("voice", "features", "evidence", "scoring"), BLOCK_SECONDS) | {"encoder": PIECE_SECONDS}
"""The graphs that run on speech, and how much of it each run takes. An encoder counts as if it never rested."""

INTEGER_SHARE = 0.25  # the time of an eight-bit multiply-add, against a float's
FUNCTIONS = {"Log", "Exp", "Atan", "Softmax", "ReduceLogSumExp", "TopK", "Round", "Greater"}


class Work(NamedTuple):
    nodes: float = 0
    multiplies: float = 0  # multiply-adds of matrix products
    elements: float = 0  # added, compared or copied
    functions: float = 0  # elements of a logarithm, an exponential or the like


NANOSECONDS = Work(nodes=400, multiplies=0.014, elements=0.08, functions=0.7)
"""Per unit of work on the reference core. docs/selection.md says how they were fitted."""


def stand_in(plan: Plan, encoder: EncoderStream | None = None) -> dict[str, bytes]:
    """The graphs that training would export, with made-up parameters. They do the same work and are as large."""
    width = sum(f.order * (1 + f.deltas) for f in plan.features) + any(f.energy for f in plan.features)
    means = np.random.default_rng(0).normal(size=(plan.gaussians, width))
    ubm = Gmm(np.full(plan.gaussians, 1 / plan.gaussians), means, np.ones_like(means))
    stream = GmmStream(ubm, plan.framing.count, np.ones((plan.nuisance, means.size)) if plan.nuisance else None)
    centres = [np.zeros(feature.order) for feature in plan.features]
    return Parts(plan, centres, stream, reused(plan)[0], encoder).graphs()


def counted_ms(graphs: Mapping[str, bytes]) -> float:
    """Milliseconds of the reference core per second of speech, with one speaker enrolled."""
    return sum(float(np.dot(work(graph), NANOSECONDS)) / seconds for graph, seconds in _runs(graphs)) / 1e6


def board_ms(models: Sequence[Mapping[str, bytes]], board: str) -> list[float]:
    """The same on a board, estimated from the instructions that each model's graphs take in its emulator."""
    from firmware_sim.arm.emulator import count_instructions  # here, so that only --board needs the simulator
    from firmware_sim.boards import board_named

    distinct = list(dict.fromkeys(graph for graphs in models for graph, _ in _runs(graphs)))
    counts = dict(zip(distinct, count_instructions(board, distinct), strict=True))
    per_ms = board_named(board).instructions_per_second / 1000
    return [sum(counts[graph] / seconds for graph, seconds in _runs(graphs)) / per_ms for graphs in models]


def measured_ms(graphs: Mapping[str, bytes], speech: np.ndarray, sample_rate: int) -> float:
    """The same, timed on this machine."""
    pipeline = Pipeline(lambda name: Graph(graphs[name]), sample_rate)
    sum(pipeline.hear(speech))
    score, marks = pipeline.scorer(pipeline.voiceprint()), []
    for cells in pipeline.hear(speech):
        score()
        marks += [time.perf_counter()] if cells else []
    pieces = np.diff(marks[:: round(PIECE_SECONDS / BLOCK_SECONDS)])
    return 1000 * float(np.median(pieces)) / PIECE_SECONDS  # a median passes over pauses and interruptions


def work(graph: bytes) -> Work:
    """Of one run. What depends on no input is worked out at load, and is free."""
    return Work(*np.sum([Work(), *_works(onnx.load_from_string(graph))], axis=0))


def _runs(graphs: Mapping[str, bytes]) -> list[tuple[bytes, float]]:
    return [(graphs[name], seconds) for name, seconds in RUN_SECONDS.items() if name in graphs]


def _works(model: onnx.ModelProto) -> Iterator[Work]:
    shapes, varying = _shapes(model), {tensor.name for tensor in model.graph.input}
    for node in model.graph.node:
        if varying.intersection(node.input):
            varying.update(node.output)
            if node.op_type != "Identity":
                yield _node_work(node.op_type, [shapes[name] for name in node.input if name], shapes[node.output[0]])


def _node_work(operator: str, inputs: list[list[int]], output: list[int]) -> Work:
    size = math.prod(output)
    if operator == "MatMul":
        return Work(1, multiplies=size * inputs[0][-1], elements=math.prod(inputs[1]))
    if operator == "MatMulInteger":
        return Work(1, multiplies=INTEGER_SHARE * size * inputs[0][-1], elements=math.prod(inputs[1]) / 4)
    if operator == "Conv" and len(output) == 4:  # only an encoder has these, and in eight bits as a rule
        return Work(1, multiplies=INTEGER_SHARE * size * math.prod(inputs[1][1:]))
    if operator == "Conv":  # onnxruntime copies every window before it multiplies
        return Work(1, elements=size * math.prod(inputs[1][1:]))
    if operator == "Reshape":
        return Work(1)
    if operator not in ("Gather", "Slice"):
        size = max(size, math.prod(inputs[0]))
    return Work(1, functions=size) if operator in FUNCTIONS else Work(1, elements=size)


def _shapes(model: onnx.ModelProto) -> dict[str, list[int]]:
    """Of every tensor, with one speaker enrolled."""
    for tensor in model.graph.input:
        for axis in tensor.type.tensor_type.shape.dim:
            if axis.dim_param == SPEAKERS:
                axis.dim_value = 1
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    tensors = *graph.input, *graph.value_info, *graph.output
    shapes = {tensor.name: [axis.dim_value or 1 for axis in tensor.type.tensor_type.shape.dim] for tensor in tensors}
    return shapes | {tensor.name: list(tensor.dims) for tensor in graph.initializer}
