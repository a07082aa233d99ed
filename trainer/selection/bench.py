"""Holds the candidates that have been tried. It works on all cores, and does nothing twice."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from edge import Model
from trainer import cost
from trainer.errors import TrainerError
from trainer.plan import Plan
from trainer.selection import space
from trainer.selection.confirm import confirm
from trainer.selection.measure import Information, measure
from trainer.streams.encoder import EncoderStream
from trainer.study.cache import Cache
from trainer.study.frames import extract
from trainer.study.panels import Study
from trainer.study.scores import most_gaussians
from trainer.workers import in_parallel

Job = Callable[[Study, Plan], Any]


class Price(NamedTuple):
    ms_per_s: float
    measured_ms_per_s: float
    size_bytes: int


@dataclass(frozen=True)
class Candidate:
    plan: Plan
    price: Price
    information: Information
    eer_percent: float | None = None  # once it is confirmed

    @property
    def name(self) -> str:
        return space.name(self.plan)

    @property
    def family(self) -> str:
        return space.family(self.plan)

    @property
    def cost(self) -> float:
        return self.price.ms_per_s

    @property
    def bits(self) -> float:
        return self.information.bits


class Bench:
    def __init__(
        self, study: Study, cache: Cache, board: str | None = None, encoder: EncoderStream | None = None
    ) -> None:
        self._study, self._cache, self._board, self._encoder = study, cache, board, encoder
        self._candidates: dict[Plan, Candidate] = {}

    @property
    def candidates(self) -> list[Candidate]:
        return list(self._candidates.values())

    def add(self, plans: Iterable[Plan]) -> None:
        """Prices and measures those that are new, and that the corpus and the framing allow."""
        new = [plan for plan in dict.fromkeys(plans) if plan not in self._candidates and self._has_data_for(plan)]
        prices = {plan: Price(*row) for plan, row in self._results(price, new, "pricing") if row}
        if self._board:
            prices = self._on_board(prices, self._board)
        extract(self._study, self._undone(measure, prices))
        for plan, row in self._results(measure, prices, "measuring"):
            self._candidates[plan] = Candidate(plan, prices[plan], Information(*row))

    def confirm(self, candidates: Iterable[Candidate]) -> None:
        plans = dict.fromkeys(candidate.plan for candidate in candidates)
        extract(self._study, self._undone(confirm, plans))
        for plan, eer_percent in self._results(confirm, plans, "confirming"):
            self._candidates[plan] = replace(self._candidates[plan], eer_percent=eer_percent)

    def _on_board(self, prices: dict[Plan, Price], board: str) -> dict[Plan, Price]:
        """In one batch, because an emulator is slow to start."""
        cache, keys = self._cache, {plan: (board, _key(price, plan)) for plan in prices}
        if new := [plan for plan in prices if keys[plan] not in cache]:
            models = [cost.stand_in(plan, self._study_for(plan).encoder) for plan in new]
            for plan, ms in zip(new, cost.board_ms(models, board), strict=True):
                cache.save(keys[plan], round(ms, 4))
        return {plan: prices[plan]._replace(ms_per_s=cache.load(keys[plan])) for plan in prices}

    def _study_for(self, plan: Plan) -> Study:
        return replace(self._study, encoder=self._encoder) if plan.encoder else self._study

    def _has_data_for(self, plan: Plan) -> bool:
        return plan.gaussians <= max(*space.FIRST_GAUSSIANS, most_gaussians(self._study, plan.framing))

    def _undone(self, job: Job, plans: Iterable[Plan]) -> list[Plan]:
        return [plan for plan in plans if _key(job, plan) not in self._cache]

    def _results(self, job: Job, plans: Collection[Plan], label: str) -> list[tuple[Plan, Any]]:
        if new := self._undone(job, plans):
            results = in_parallel(job, [(self._study_for(plan), plan) for plan in new], label)
            for plan, result in zip(new, results, strict=True):
                self._cache.save(_key(job, plan), result)
        return [(plan, self._cache.load(_key(job, plan))) for plan in plans]


def price(study: Study, plan: Plan) -> Price | None:
    """None for a plan that cannot be built, as when its bands are narrower than its frame resolves."""
    try:
        graphs = cost.stand_in(plan, study.encoder)
    except TrainerError:
        return None
    speech = study.audio()[study.members[0].enrolment]
    measured = round(cost.measured_ms(graphs, speech, study.sample_rate), 4)
    return Price(round(cost.counted_ms(graphs), 4), measured, sum(map(len, graphs.values())))


def _key(job: Job, plan: Plan) -> tuple[object, ...]:
    network = plan.learned and Model.load(plan.learned.trained).fingerprint
    return job.__name__, plan, network, plan.encoder and sha256(Path(plan.encoder).read_bytes()).hexdigest()
