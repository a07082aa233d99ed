"""An analysis from start to end."""

import logging
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from trainer import plots
from trainer.analysis import figures
from trainer.analysis.identification import identify, panel_of
from trainer.analysis.verification import Verification, verify
from trainer.corpus import Recording
from trainer.outputs import publish, scratch
from trainer.plan import FAMILIES, Feature, Framing, Plan
from trainer.study.frames import extract
from trainer.study.panels import Study, prepare
from trainer.study.scores import most_gaussians
from trainer.study.tables import as_csv
from trainer.trials import CLIP_SECONDS
from trainer.workers import in_parallel

FRAME_MS, HOP_MS, BANDS = 25, 10, 23
ORDERS, SPEAKER_GAUSSIANS = (2, 6, 10, 14, 18, 22), 32
KIM_ORDER, KIM_GAUSSIANS = 12, (1, 2, 4, 8, 16, 32, 64)
UBM_GAUSSIANS = 512
TABLE_1 = {
    "13 MFCC + Δ + ΔΔ + Δ log E": Feature("mfcc", 13, BANDS, 2, True, "warp"),
    "13 AMF + Δ + ΔΔ + Δ log E": Feature("amf", 13, BANDS, 2, True, "warp"),
    "20 MGDF + Δ log E": Feature("mgdf", 20, BANDS, 0, True, "warp"),
    "13 IFF + Δ + ΔΔ + Δ log E": Feature("iff", 13, BANDS, 2, True, "warp"),
}

log = logging.getLogger(__name__)


def analyze(
    recordings: Sequence[Recording],
    folder: Path,
    *,
    sample_rate: int = 16000,
    clip_seconds: float = CLIP_SECONDS,
    seed: int = 0,
) -> dict[str, Verification]:
    """Writes the figures and their tables, and returns G's Table 1."""
    framing = Framing(sample_rate, FRAME_MS, HOP_MS)
    with scratch(folder) as arrays:
        study = prepare(recordings, arrays, sample_rate, clip_seconds, seed=seed)
        for warning in study.warnings():
            log.warning("%s", warning)
        files = _identification(study, framing)
        table, det = _verification(study, framing)
    rows = [{"name": name} | row._asdict() for name, row in table.items()]
    publish(folder, files | {"table.csv": as_csv(rows), "det.png": plots.image(det)})
    return table


def summary(table: dict[str, Verification]) -> str:
    lines = [f"{'feature set':28}{'EER, %':>8}{'bits per frame':>17}{'bits per clip':>16}"]
    lines += [f"{name:28}{r.eer_percent:8.2f}{r.frame_bits:17.3f}{r.decision_bits:16.2f}" for name, r in table.items()]
    return "\n".join(lines)


def _identification(study: Study, framing: Framing) -> dict[str, bytes]:
    def plain(family: str, order: int, gaussians: int) -> Plan:
        return Plan(framing, (Feature(family, order, BANDS, 0, False, "none"),), gaussians)

    plans = [plain(family, order, SPEAKER_GAUSSIANS) for family in FAMILIES for order in ORDERS]
    plans += [plain("mfcc", KIM_ORDER, gaussians) for gaussians in KIM_GAUSSIANS]
    extract(study, plans)
    rows = list(in_parallel(identify, [(study, plan) for plan in plans], "identifying"))
    by_order, by_gaussians = rows[: -len(KIM_GAUSSIANS)], rows[-len(KIM_GAUSSIANS) :]
    return {
        "order.csv": as_csv([row._asdict() for row in by_order]),
        "gaussians.csv": as_csv([row._asdict() for row in by_gaussians]),
        "bounds.png": plots.image(figures.bounds(by_order, len(panel_of(study).members))),
        "order.png": plots.image(figures.against_order(by_order)),
        "gaussians.png": plots.image(figures.against_gaussians(by_gaussians)),
    }


def _verification(study: Study, framing: Framing) -> tuple[dict[str, Verification], Figure]:
    gaussians = min(UBM_GAUSSIANS, most_gaussians(study, framing))
    if gaussians < UBM_GAUSSIANS:
        log.warning("The background speech supports %d Gaussians, where the paper has %d.", gaussians, UBM_GAUSSIANS)
    plans = [Plan(framing, (feature,), gaussians) for feature in TABLE_1.values()]
    extract(study, plans)
    rows, curves = zip(*in_parallel(verify, [(study, plan) for plan in plans], "verifying"), strict=True)
    return dict(zip(TABLE_1, rows, strict=True)), plots.det(dict(zip(TABLE_1, curves, strict=True)))
