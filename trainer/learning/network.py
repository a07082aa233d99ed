"""The learned family's network in torch, on whole crops. trainer/families/learned.py is its streaming twin."""

import numpy as np
import torch
from torch import nn
from torch.nn.functional import pad, relu

from trainer.families import learned as family
from trainer.families.learned import FLOOR, STEPS, TAPS, Network, dilation, level_weights
from trainer.plan import Framing, Learned
from trainer.streams.learned import VARIANCE_FLOOR


class Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.norm(self.linear(x).flatten(0, -2)).view(*x.shape[:-1], -1)

    def export(self, name: str) -> Network:
        weight = self.linear.weight.detach().numpy().T
        step, (scale, bias) = np.abs(weight).max(0) / 127, _affine(self.norm)
        levels = np.rint(weight / step).astype(np.int8)
        return {f"{name}.weight": levels, f"{name}.scale": step * scale, f"{name}.bias": bias}


class Stem(nn.Module):
    def __init__(self, stack: int, channels: int) -> None:
        super().__init__()
        self.stack = stack
        self.patches, self.groups = Layer(stack * family.PATCH, channels), Layer(family.GROUP * channels, channels)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """[crops, frames, bands] -> [crops, steps, features]"""
        patches = x.unfold(1, self.stack, self.stack).unfold(2, family.PATCH, family.PATCH_HOP).flatten(3)
        x = relu(self.patches(patches - patches.mean(3, True)))
        starts = x.shape[2] - family.GROUP + 1
        groups = torch.cat([x[:, :, n : n + starts : family.GROUP_HOP] for n in range(family.GROUP)], 3)
        return relu(self.groups(groups)).flatten(2)

    def export(self) -> Network:
        self.patches.linear.weight.data -= self.patches.linear.weight.mean(1, True)  # in place of the patch's mean
        return self.patches.export("patches") | self.groups.export("groups")


class Embedder(nn.Module):
    def __init__(self, framing: Framing, learned: Learned) -> None:
        super().__init__()
        self.count, self.stack = framing.count, framing.count // STEPS
        self.level = torch.tensor(level_weights(framing.sample_rate, learned.bands).T).float()
        self.stem = Stem(self.stack, learned.stem) if learned.stem else None
        self.input = Layer(family.inputs(learned.bands, self.stack, learned.stem), learned.width)
        self.taps = nn.Parameter(0.4 * torch.randn(learned.blocks, TAPS, learned.width))
        self.blocks = nn.ModuleList(Layer(learned.width, learned.width) for _ in range(learned.blocks))
        self.output = Layer(learned.width, learned.pooled)
        self.pooled_norm = nn.BatchNorm1d(2 * learned.pooled)
        self.embedding = Layer(2 * learned.pooled, learned.embedding)

    def forward(self, mels: torch.Tensor, voiced: torch.Tensor, kept: torch.Tensor | float = 1.0) -> torch.Tensor:
        """mels [crops, frames, bands], voiced [crops, frames, 1] -> [crops, embedding]. `kept` masks bands."""
        crops, steps = len(mels), mels.shape[1] // self.stack
        levels = (mels * self.level).sum(2, True) * voiced
        sums, counts = (x.view(crops, -1, self.count).sum(2).cumsum(1) for x in (levels, voiced))
        level = (sums / (counts + 1e-3)).repeat_interleave(self.count, 1)[..., None]
        x = (mels - level).clamp(min=FLOOR) * kept
        stem = [self.stem(x)] if self.stem else []
        x = relu(self.input(torch.cat([x.view(crops, steps, -1), *stem], 2)))
        for index, block in enumerate(self.blocks):
            gap, taps = dilation(index), self.taps[index].to(x.dtype)
            past = pad(x, (0, 0, (TAPS - 1) * gap, 0))
            x = x + relu(block(sum(past[:, tap * gap : tap * gap + steps] * taps[tap] for tap in range(TAPS))))
        frames = relu(self.output(x)).float()
        weights = voiced.view(crops, steps, -1).mean(2, True)
        weights = weights / (weights.sum(1, True) + 1e-3)
        mean, square = (weights * frames).sum(1), (weights * frames * frames).sum(1)
        deviation = (square - mean * mean).clamp(min=VARIANCE_FLOOR).sqrt()
        return self.embedding(self.pooled_norm(torch.cat([mean, deviation], 1))).float()

    def export(self) -> Network:
        network = self.input.export("input") | self.output.export("output") | self.embedding.export("embedding")
        network |= self.stem.export() if self.stem else {}
        network["pooled.scale"], network["pooled.bias"] = _affine(self.pooled_norm)
        for index, block in enumerate(self.blocks):
            assert isinstance(block, Layer)
            network |= block.export(f"block{index}") | {f"block{index}.taps": self.taps[index].detach().numpy()}
        return network


def _affine(norm: nn.BatchNorm1d) -> tuple[np.ndarray, np.ndarray]:
    """The scale and bias that a trained batch normalisation amounts to."""
    state = {name: tensor.numpy() for name, tensor in norm.state_dict().items()}
    scale = state["weight"] / np.sqrt(state["running_var"] + np.float32(norm.eps))
    return scale, state["bias"] - scale * state["running_mean"]
