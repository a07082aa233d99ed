"""An encoder as WeSpeaker, 3D-Speaker or sherpa-onnx publishes it."""

from dataclasses import dataclass
from pathlib import Path

import onnx

from edge.files import read_limited
from edge.model import FILE_LIMIT
from trainer.errors import TrainerError
from trainer.families.encoder import BANDS, FRAMES, SAMPLE_RATE, FilterBank

WESPEAKER, SPEAKER_3D = FilterBank("hamming", 2**15), FilterBank("povey", 1)
BANKS = {("feats", "embs"): WESPEAKER, ("feature", "embedding"): SPEAKER_3D, ("x", "embedding"): SPEAKER_3D}
"""By the names of the input and the output, which tell the makers apart."""

EXPECTED = (
    f"a WeSpeaker or 3D-Speaker encoder in ONNX, for {SAMPLE_RATE} Hz: filter banks [batch, frames, {BANDS}] in, and "
    f"one vector out, named {' or '.join(map('/'.join, BANKS))}"
)


@dataclass(frozen=True)
class Published:
    bank: FilterBank
    network: onnx.ModelProto  # its input is fixed to one piece: [1, FRAMES, BANDS]

    @classmethod
    def load(cls, path: Path) -> "Published":
        content = read_limited(path, FILE_LIMIT)
        try:
            onnx.checker.check_model(content)
            network = onnx.load_from_string(content)
            return cls(_bank(network), _for_one_piece(network))
        except (ValueError, onnx.checker.ValidationError) as error:
            raise TrainerError(f"Cannot use {path}: {str(error).rstrip('.'):.200}. Expected {EXPECTED}.") from error


def _bank(network: onnx.ModelProto) -> FilterBank:
    inputs, outputs = ("+".join(tensor.name for tensor in side) for side in (network.graph.input, network.graph.output))
    if (inputs, outputs) not in BANKS:
        raise ValueError(f"its input and output are named {inputs}/{outputs}")
    stated = {entry.key: entry.value for entry in network.metadata_props}  # sherpa-onnx adds these
    if stated.get("sample_rate", str(SAMPLE_RATE)) != str(SAMPLE_RATE):
        raise ValueError(f"it hears {stated['sample_rate']} Hz")
    if inputs == "x" and stated.get("framework") != "3d-speaker":  # so common a name proves nothing
        raise ValueError("its metadata does not name the framework 3d-speaker")
    bank = BANKS[inputs, outputs]
    return FilterBank(bank.window, {"0": 2**15, "1": 1}.get(stated.get("normalize_samples", ""), bank.scale))


def _for_one_piece(network: onnx.ModelProto) -> onnx.ModelProto:
    axes = network.graph.input[0].type.tensor_type.shape.dim
    shape = [axis.dim_value or axis.dim_param for axis in axes]
    if len(axes) != 3 or axes[0].dim_value > 1 or axes[1].dim_value or axes[2].dim_value != BANDS:
        raise ValueError(f"its input has the shape {shape}")
    axes[0].dim_value, axes[1].dim_value = 1, FRAMES
    del network.graph.value_info[:]  # made for the open shape
    return network
