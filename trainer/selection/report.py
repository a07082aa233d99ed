"""What a selection leaves behind: the plan, a table of all candidates, and a page that argues for the choice."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from trainer import plots
from trainer.outputs import publish
from trainer.plan import PLAN
from trainer.selection.bench import Candidate
from trainer.selection.question import KEPT_SHARE, Answer, Question, confirmed, frontier, keeping
from trainer.study.panels import CONFIRMING, RANKING, Study
from trainer.study.tables import as_csv

NEAREST = "nearest.toml"
SATURATED_SHARE = 0.95  # of the most bits that there can be
CLOSE_POINTS = 1.0  # of EER


@dataclass(frozen=True)
class Report:
    study: Study
    question: Question
    candidates: Sequence[Candidate]
    answer: Answer
    board: str | None

    def write(self, folder: Path) -> None:
        """A plan that misses the target gets another name, so that no script trains it by mistake."""
        kept, stale = (PLAN, NEAREST) if self.answer.met else (NEAREST, PLAN)
        plan, page = self.answer.candidate.plan.to_toml().encode(), self._page().encode(errors="replace")
        publish(folder, {kept: plan, stale: None, "candidates.csv": as_csv(self._rows()), "report.html": page})

    def summary(self) -> str:
        pick = self.answer.candidate
        figures = f"{pick.bits:.2f} bits, {pick.cost:.3f} ms per second, {pick.price.size_bytes / 1000:.0f} kB"
        lines = f"{'Chosen' if self.answer.met else 'Nearest'}: {pick.name} ({figures})", self.answer.reason
        return "\n".join([*lines, " ".join(self._verdict())])

    def warnings(self) -> Iterator[str]:
        yield from self.study.warnings()
        best, ceiling = keeping(self.candidates, 1), self.study.ceiling_bits
        if best.bits >= SATURATED_SHARE * ceiling:
            yield (
                f"The information saturates: the best set has {best.bits:.2f} of the {ceiling:.2f} bits that these "
                "speakers allow, so good sets look alike. Add speakers, or pass --rooms or a shorter --clip-seconds."
            )
        if best.information.low_bits <= 0:
            yield "No set tells these speakers apart better than chance. Check that each folder holds one speaker."

    def _verdict(self) -> Iterator[str]:
        """What the trials say of the choice, and whether any set is nearly as accurate as the best at half its cost."""
        pick, tried = self.answer.candidate, confirmed(self.candidates)
        lowest, best = min(tried, key=lambda pair: pair[0])
        yield f"Verification trials on other clips give it an EER of {pick.eer_percent:.2f} %."
        if len(tried) == 1:
            yield "No other candidate came near enough to be confirmed."
        elif best is pick:
            yield f"None of the {len(tried)} confirmed candidates has a lower one."
        else:
            yield f"The lowest of the {len(tried)} confirmed is {lowest:.2f} %, by {best.name} at {best.cost:.3f} ms."
        bargains = {c: eer for eer, c in tried if eer <= lowest + CLOSE_POINTS and c.cost <= best.cost / 2}
        close = f"within {CLOSE_POINTS:g} point of that EER at no more than half its cost"
        if pick in bargains:
            yield f"This set is {close}."
        elif bargains:
            other, eer = next(iter(bargains.items()))
            yield f"This set is not {close}, but {other.name} is: {eer:.2f} % at {other.cost:.3f} ms."
        elif all(c.eer_percent is not None for c in self.candidates if c.cost <= best.cost / 2):
            cheapest = min(c.cost for c in self.candidates)
            yield f"Among all candidates, no set exists that is {close}; the cheapest costs {cheapest:.3f} ms."
        else:
            yield f"No confirmed set is {close}; --confirm-all checks the others too."

    def _rows(self) -> list[dict[str, Any]]:
        front = frontier(self.candidates)
        return [
            {
                "name": c.name,
                "family": c.family,
                "mi_bits": c.bits,
                "mi_low_bits": c.information.low_bits,
                "mi_high_bits": c.information.high_bits,
                "frame_mi_bits": c.information.frame_bits,
                "cost_ms_per_s": c.cost,
                "measured_ms_per_s": c.price.measured_ms_per_s,
                "bytes": c.price.size_bytes,
                "eer_percent": c.eer_percent,
                "frontier": c in front,
                "chosen": self.answer.met and c is self.answer.candidate,
            }
            for c in sorted(self.candidates, key=lambda c: -c.bits)
        ]

    def _page(self) -> str:
        templates = Environment(loader=PackageLoader(__package__, ""), autoescape=True, undefined=StrictUndefined)
        members = self.study.members
        return templates.get_template("report.html").render(
            answer=self.answer,
            pick=self.answer.candidate,
            verdict=" ".join(self._verdict()),
            warnings=list(self.warnings()),
            chart=self._chart(),
            front=frontier(self.candidates),
            candidates=sorted(self.candidates, key=lambda c: -c.bits),
            study=self.study,
            board=self.board,
            corpora=sorted({member.corpus for member in members}),
            ranking_clips=sum(len(member.tests(RANKING)) for member in members),
            confirming_clips=sum(len(member.tests(CONFIRMING)) for member in members),
        )

    def _chart(self) -> str:
        """As a data URL."""
        points = [("combined" if "+" in c.family else c.family, c.cost, c.bits) for c in self.candidates]
        pick, is_default = self.answer.candidate, self.question == Question()
        figure = plots.frontier(
            points,
            [(c.cost, c.bits) for c in frontier(self.candidates)],
            ("chosen" if self.answer.met else "nearest", pick.cost, pick.bits),
            least_bits=KEPT_SHARE * keeping(self.candidates, 1).bits if is_default else None,
            max_cost=self.question.max_cost,
        )
        return "data:image/svg+xml;base64," + b64encode(plots.image(figure, "svg")).decode()
