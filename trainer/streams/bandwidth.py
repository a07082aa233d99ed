"""Reads whether speech came down a telephone line, which makes all voices alike."""

import numpy as np

from trainer.graphs.signal import Signal
from trainer.graphs.tensor import Builder, Tensor

TELEPHONE_HZ, ABOVE_HZ = (300, 3300), 4300
EMPTY_DB = -28.0  # the pre-emphasised power above the telephone band, against that in it


def add_band_balance(signal: Signal, evidence: Builder) -> None:
    """Gathers a sum that is above zero over narrow-band speech."""
    hertz = signal.frequencies[:, None]
    inside = (hertz > TELEPHONE_HZ[0]) & (hertz < TELEPHONE_HZ[1])
    weights = np.where(hertz > ABOVE_HZ, -1, inside * 10 ** (EMPTY_DB / 10))
    signal.graph.output("band_balance", signal.voiced_row @ signal.power @ weights)
    evidence.total("band_balance_sum", evidence.input("band_balance", 1, 1))


def is_narrow(graph: Builder) -> Tensor:
    """[1, 1]"""
    return graph.input("band_balance_sum", 1, 1) > 0
