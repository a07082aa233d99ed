"""Stand-ins for published encoders: the makers' interfaces around a small network of like layers."""

from functools import cache

import numpy as np
import onnx
from onnx.numpy_helper import from_array
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from edge.graph import Graph
from tests.trainer.voices import RATE, utterance
from trainer.augment import Acoustics
from trainer.encoder.published import WESPEAKER
from trainer.families.encoder import RUN, SAMPLES
from trainer.graphs.tensor import Builder

NETWORK = """
<ir_version: 7, opset_import: ["": 13]>
encoder (float[B, T, {bands}] {input}) => (float[B, {size}] {output}) {{
    turned = Transpose<perm = [0, 2, 1]>({input})
    plane = Unsqueeze(turned, one)
    stem = Conv<pads = [1, 1, 1, 1], strides = [2, 1]>(plane, stem_weights)
    active = Relu(stem)
    residual = Conv<pads = [1, 1, 1, 1]>(active, residual_weights)
    joined = Add(active, residual)
    flat = Reshape(joined, flat_shape)
    delayed = Conv<pads = [2, 2], strides = [2]>(flat, delay_weights, bias)
    normal = BatchNormalization(delayed, scale, bias, bias, scale)
    frames = Relu(normal)

    segments = AveragePool<kernel_shape = [100], strides = [100], ceil_mode = 1>(frames)
    column = Unsqueeze(segments, last)
    spread = Expand(column, hundred)
    long = Reshape(spread, long_shape)
    shape = Shape(frames)
    steps = Gather(shape, two)
    context = Slice(long, zero, steps, two)
    gate = Sigmoid(context)
    local = Conv<pads = [2, 2], dilations = [2]>(frames, local_weights)
    gated = Mul(local, gate)

    mean = ReduceMean<axes = [2], keepdims = 0>(gated)
    {output} = Gemm(mean, last_matrix, last_bias)
}}
"""
WIDTH = 128
WEIGHTS = {
    "stem_weights": (4, 1, 3, 3),
    "residual_weights": (4, 4, 3, 3),
    "delay_weights": (WIDTH, 160, 5),
    "local_weights": (WIDTH, WIDTH, 3),
    "bias": (WIDTH,),
}
INTEGERS = {"zero": [0], "one": [1], "two": [2], "last": [-1], "hundred": [1, 1, 1, 100]}
SHAPES = {"flat_shape": [0, 160, -1], "long_shape": [0, WIDTH, -1]}


def stand_in(path, names=("feats", "embs"), bands=80, last=None, **metadata):
    """`last` is the matrix and the bias of the last layer."""
    matrix, bias = last or (np.eye(WIDTH), np.zeros(WIDTH))
    model = onnx.parser.parse_model(NETWORK.format(input=names[0], output=names[1], bands=bands, size=len(bias)))
    rng = np.random.default_rng(0)
    floats = {name: rng.normal(0, 0.1, shape) for name, shape in WEIGHTS.items()}
    floats |= {"scale": rng.uniform(0.5, 2, WIDTH), "last_matrix": matrix, "last_bias": bias}
    model.graph.initializer.extend(from_array(value.astype(np.float32), name) for name, value in floats.items())
    model.graph.initializer.extend(from_array(np.array(value), name) for name, value in (INTEGERS | SHAPES).items())
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


def trained_stand_in(path):
    """Its last layer is fitted to tell made-up voices apart, none of which any test uses."""
    graph, speakers = Graph(stand_in(path).read_bytes()), np.repeat(range(1000, 1060), 12)
    rng, acoustics = np.random.default_rng(0), Acoustics(RATE)
    clips = (next(acoustics.replays(utterance(who, 1, seed), rng)) for seed, who in enumerate(speakers))
    pooled = np.concatenate([graph({"feats": network_input(clip)})["embs"] for clip in clips])
    analysis = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.05).fit(pooled, speakers)
    matrix = analysis.scalings_[:, :12]
    return stand_in(path, last=(matrix, -pooled.mean(0) @ matrix))


@cache
def _front_end(bank):
    graph = Builder()
    graph.output("bands", bank(graph))
    return Graph(graph.serialize())


def log_bands(bank, samples):
    return _front_end(bank)({"piece": samples[:SAMPLES].reshape(-1, RUN)})["bands"]


def network_input(samples):
    bands = log_bands(WESPEAKER, samples)
    return (bands - bands.mean(0))[None]
