"""The plans that the search can try: where it starts, and the steps from one plan to the next."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from trainer.errors import TrainerError
from trainer.plan import CHEAP_MODEL, NORMALISATIONS, Feature, Framing, Plan

ORDERS = 8, 14, 20, 30, 39
BANDS = 16, 24, 40, 64
DYNAMICS = (0, False), (1, False), (1, True), (2, True)  # deltas, and Δ log energy
HOPS_MS, FRAMES_MS = (10, 20, 30, 40), (20, 32, 40)
GAUSSIANS = 8, 16, 32, 64, 128, 256
FIRST_SHAPES, FIRST_GAUSSIANS = ((8, 0), (20, 1)), (8, 32)  # a shape is an order, and its deltas
WITHOUT_BANDS = "lpcc", "mgdf"

Axis = Callable[[Plan], Iterator[Plan]]
"""Yields a plan's neighbours in one respect. All features of a combination take the step together."""


def starts(families: Sequence[str], sample_rate: int) -> list[Plan]:
    """A coarse grid, which reaches down to the cheap end of the frontier."""
    grid = product(families, FIRST_SHAPES, ("none", "mean"), FIRST_GAUSSIANS)
    return [
        Plan(Framing(sample_rate), (Feature(kind, size, 40, slopes, False, way),), count)
        for kind, (size, slopes), way, count in grid
    ]


def with_network(name: str, sample_rate: int) -> Plan:
    """A model's network, beside the GMM stream that every plan has: a small one, on the network's own filter bank."""
    theirs = Plan.reusing(name)
    assert theirs.learned
    if (rate := theirs.framing.sample_rate) != sample_rate:
        raise TrainerError(f"The network of {name} hears {rate} Hz. Pass --sample-rate {rate}.")
    feature = Feature("mfcc", 20, theirs.learned.bands, 0, False, "none")
    return Plan(theirs.framing, (feature,), gaussians=16, nuisance=0, learned=theirs.learned)


def with_encoder(path: Path, sample_rate: int) -> Plan:
    return replace(with_network(CHEAP_MODEL, sample_rate), encoder=str(path.resolve()))


def order(plan: Plan) -> Iterator[Plan]:
    return _stepped(plan, lambda f, step: replace(f, order=min(_next(ORDERS, f.order, step), f.bands - 1)))


def bands(plan: Plan) -> Iterator[Plan]:
    def moved(feature: Feature, step: int) -> Feature:
        count = feature.bands if feature.family in WITHOUT_BANDS else _next(BANDS, feature.bands, step)
        return replace(feature, bands=count, order=min(feature.order, count - 1))

    return _stepped(plan, moved)


def deltas(plan: Plan) -> Iterator[Plan]:
    def moved(feature: Feature, step: int) -> Feature:
        count, energy = _next(DYNAMICS, (feature.deltas, feature.energy), step)
        return replace(feature, deltas=count, energy=energy)

    return _stepped(plan, moved)


def normalisation(plan: Plan) -> Iterator[Plan]:
    for way in NORMALISATIONS:
        yield replace(plan, features=tuple(replace(feature, normalisation=way) for feature in plan.features))


def hop(plan: Plan) -> Iterator[Plan]:
    for step in (-1, 1):
        hop_ms = _next(HOPS_MS, plan.framing.hop_ms, step)
        yield replace(plan, framing=replace(plan.framing, hop_ms=hop_ms, frame_ms=max(hop_ms, plan.framing.frame_ms)))


def frame(plan: Plan) -> Iterator[Plan]:
    for step in (-1, 1):
        if (frame_ms := _next(FRAMES_MS, plan.framing.frame_ms, step)) >= plan.framing.hop_ms:
            yield replace(plan, framing=replace(plan.framing, frame_ms=frame_ms))


def gaussians(plan: Plan) -> Iterator[Plan]:
    return (replace(plan, gaussians=_next(GAUSSIANS, plan.gaussians, step)) for step in (-1, 1))


def joined(plan: Plan, feature: Feature) -> Plan:
    return replace(plan, features=tuple(sorted((*plan.features, feature), key=lambda each: each.family)))


def family(plan: Plan) -> str:
    if plan.encoder:
        return "encoder"
    return "learned" if plan.learned else "+".join(feature.family for feature in plan.features)


def name(plan: Plan) -> str:
    """Such as `mfcc20/40-d-mean 32/20ms 64g`."""
    parts = [f"encoder({Path(plan.encoder).name})"] if plan.encoder else []
    parts += [f"learned({plan.learned.trained})"] if plan.learned else []
    for feature in plan.features:
        size = f"{feature.order}" if feature.family in WITHOUT_BANDS else f"{feature.order}/{feature.bands}"
        options = "d" * feature.deltas + "e" * feature.energy, feature.normalisation.replace("none", "")
        parts.append("-".join([feature.family + size, *filter(None, options)]))
    return f"{' + '.join(parts)} {plan.framing.frame_ms}/{plan.framing.hop_ms}ms {plan.gaussians}g"


def _stepped(plan: Plan, moved: Callable[[Feature, int], Feature]) -> Iterator[Plan]:
    return (replace(plan, features=tuple(moved(feature, step) for feature in plan.features)) for step in (-1, 1))


def _next(ladder: Sequence[Any], value: Any, step: int) -> Any:
    """The nearest rung below or above `value`, or `value` itself at the ladder's end."""
    if step < 0:
        return max((rung for rung in ladder if rung < value), default=value)
    return min((rung for rung in ladder if rung > value), default=value)
