"""Stand-ins for published encoders: the makers' interfaces around a small untrained network of like layers."""

import numpy as np
import onnx
from onnx.numpy_helper import from_array

NETWORK = """
<ir_version: 7, opset_import: ["": 13]>
encoder (float[B, T, {bands}] {input}) => (float[B, 24] {output}) {{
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
    {output} = Gemm(mean, embedding_weights)
}}
"""
WEIGHTS = {
    "stem_weights": (4, 1, 3, 3),
    "residual_weights": (4, 4, 3, 3),
    "delay_weights": (32, 160, 5),
    "local_weights": (32, 32, 3),
    "embedding_weights": (32, 24),
    "bias": (32,),
}
INTEGERS = {"zero": [0], "one": [1], "two": [2], "last": [-1], "hundred": [1, 1, 1, 100]}
SHAPES = {"flat_shape": [0, 160, -1], "long_shape": [0, 32, -1]}


def stand_in(path, names=("feats", "embs"), bands=80, **metadata):
    model = onnx.parser.parse_model(NETWORK.format(input=names[0], output=names[1], bands=bands))
    rng = np.random.default_rng(0)
    floats = {name: rng.normal(0, 0.1, shape) for name, shape in WEIGHTS.items()} | {"scale": rng.uniform(0.5, 2, 32)}
    model.graph.initializer.extend(from_array(value.astype(np.float32), name) for name, value in floats.items())
    model.graph.initializer.extend(from_array(np.array(value), name) for name, value in (INTEGERS | SHAPES).items())
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path
