"""How high a score must be: from a promised false-accept rate, or from the costs of errors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.errors import EdgeError

HIGHEST_RATE = 0.5


@dataclass(frozen=True)
class Calibration:
    """What held-out impostors scored, in the scene and at the length that suited them best."""

    false_accept: float  # the default promise
    lowest_false_accept: float
    rates: Sequence[float]  # falling
    thresholds: Sequence[float]  # that keep each rate
    reject_below: float
    interim_margin: float = 0.0  # above the threshold, to accept while the speech goes on

    def checked(self, rate: float | None) -> float:
        if rate is None:
            return self.false_accept
        if not (isinstance(rate, float | np.floating) and self.lowest_false_accept <= rate <= HIGHEST_RATE):
            raise EdgeError(
                f"This model cannot promise a false-accept rate of {rate!r}: "
                f"its calibration supports {self.lowest_false_accept:g} to {HIGHEST_RATE:g}."
            )
        return rate

    def threshold(self, rate: float) -> float:
        """Beyond the table, the rate is taken to fall as exp(-threshold), which bounds any true likelihood ratio."""
        beyond = max(0.0, math.log(self.rates[-1] / rate))
        return float(np.interp(-math.log(rate), -np.log(self.rates), self.thresholds)) + beyond


@dataclass(frozen=True)
class Costs:
    """The papers' rule: accept where that has the least expected cost. It promises no rate."""

    false_accept: float
    false_reject: float
    owner_prior: float = 0.5  # the share of attempts that come from someone enrolled

    def __post_init__(self) -> None:
        if not (0 < self.false_accept < math.inf and 0 < self.false_reject < math.inf and 0 < self.owner_prior < 1):
            raise EdgeError(f"Costs must be positive, and the prior between 0 and 1, not {self}.")

    def threshold(self, speakers: int) -> float:
        return math.log(self.false_accept * (1 - self.owner_prior) * speakers / (self.false_reject * self.owner_prior))
