"""Figures of error rates, and of information against cost."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from scipy.special import ndtri

from trainer.plan import FAMILIES

DET_TICKS = np.array([0.1, 0.5, 1, 2, 5, 10, 20, 40, 60])  # percent
KINDS = *FAMILIES, "combined", "learned", "encoder"


def image(figure: Figure, kind: str = "png") -> bytes:
    figure.savefig(file := BytesIO(), format=kind)
    return file.getvalue()


def det(curves: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> Figure:
    """Each label's (false accepts, false rejects), on normal-deviate axes."""
    figure = Figure((5, 5), layout="constrained")
    axes, ticks = figure.subplots(), ndtri(DET_TICKS / 100)
    lines = [axes.plot(*ndtri(np.clip(curve, 1e-6, 1 - 1e-6)))[0] for curve in curves.values()]
    axes.axline((0, 0), slope=1, color="grey", linewidth=0.5)
    labels = [f"{tick:g}" for tick in DET_TICKS]
    axes.set(xlim=ticks[[0, -1]], xticks=ticks, xticklabels=labels, xlabel="false accepts, %")
    axes.set(ylim=ticks[[0, -1]], yticks=ticks, yticklabels=labels, ylabel="false rejects, %")
    axes.grid(alpha=0.3)
    for text, label in zip(axes.legend(lines, ["-"] * len(lines)).texts, curves, strict=True):
        # Given to `legend`, a name with a pair of $ would be a formula, and one that starts with _ might be dropped.
        text.set(text=label.encode(errors="replace").decode(), parse_math=False)
    return figure


def promise(measured: Mapping[float, float], attempts: int) -> Figure:
    """The share of impostors' attempts that was accepted, at each promised rate."""
    figure = Figure((5, 5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 50], [0, 50], color="grey", linewidth=0.5, label="as promised")
    axes.plot(*(100 * np.array(list(measured.items())).T), "o-", label=f"of {attempts} attempts", clip_on=False)
    axes.set_xscale("symlog", linthresh=0.1, linscale=0.5)  # so that a count of zero has a place
    axes.set_yscale("symlog", linthresh=0.1, linscale=0.5)
    axes.set(xlim=(0, 50), ylim=(0, 100), xlabel="false accepts promised, %", ylabel="false accepts measured, %")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def style(kind: str) -> dict[str, Any]:
    """A family has one colour and one marker in every figure."""
    index, is_network = KINDS.index(kind), kind in ("learned", "encoder")
    return {
        "color": f"C{index}",
        "marker": "os^vDPX*h"[index],
        "markersize": 9 if is_network else 5,
    }


def frontier(
    points: Sequence[tuple[str, float, float]],
    front: Sequence[tuple[float, float]],
    pick: tuple[str, float, float],
    least_bits: float | None,
    max_cost: float,
) -> Figure:
    """Each point is (kind, cost, bits), and so is the pick, with a label for its kind."""
    figure = Figure((9, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.step(*np.transpose(front), where="post", color="black", linewidth=1, label="frontier")
    for kind in KINDS:
        if own := [point[1:] for point in points if point[0] == kind]:
            axes.plot(*np.transpose(own), linestyle="", alpha=0.8, label=kind, **style(kind))
    axes.plot(*pick[1:], "o", markersize=15, markerfacecolor="none", color="black", label=pick[0])
    if least_bits is not None:
        axes.axhline(least_bits, color="grey", linestyle="--", linewidth=1, label="enough")
    if np.isfinite(max_cost):
        axes.axvline(max_cost, color="grey", linestyle="--", linewidth=1, label="budget")
    axes.set(xscale="log", xlabel="cost, ms of CPU per second of speech", ylabel="information, bits per decision")
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 1.5, 2, 3, 5, 7)), minor_formatter=NullFormatter())
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    return figure
