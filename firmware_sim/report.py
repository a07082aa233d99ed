"""What came of a scenario, and whether that is what it expected."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field

from firmware_sim.boards import BOARDS
from firmware_sim.room import Event, Room
from firmware_sim.scenario import Limits, Scenario, Step
from firmware_sim.soundcard import SoundCard
from firmware_sim.witness import Verdict, Witness

Verdicts = dict[Event | None, list[Verdict]]  # None holds those that answer nothing on the timeline


@dataclass(frozen=True)
class Answer(Verdict):
    """A verdict, and the event that it is about."""

    source: str  # a speaker, "noise", "silence" or "room"
    delay_seconds: float  # since that event began


@dataclass(frozen=True)
class Report:
    """A figure is None where the scenario gave no occasion for it."""

    board: str
    assumption: str  # behind the delay and the headroom
    seconds: float
    decisions: list[Answer]
    warnings: list[tuple[float, str]]
    gaps: list[tuple[float, float]]
    wrong_accepts: int
    delay_seconds: float | None  # the longest from the start of speech to its first decision
    lost_seconds: float
    overruns: int
    recovery_seconds: float | None  # the longest from the end of a fault until audio came again
    headroom: float  # the idle share of the busiest second
    score_spread: float | None  # the widest among the repeats of one step
    memory_growth_mb: float | None  # of this process since the first decision; measured only if it has a limit
    failures: list[str] = field(default_factory=list)

    def check(self) -> None:
        """For tests: raises `AssertionError`, with the whole report, unless every expectation held."""
        if self.failures:
            raise AssertionError("\n".join([*self.failures, "", str(self)]))

    def __str__(self) -> str:
        entries = [(answer.seconds, _described(answer)) for answer in self.decisions]
        entries += [(seconds, f"log: {text}") for seconds, text in self.warnings]
        entries += [(start, f"lost {end - start:.2f} s of audio") for start, end in self.gaps]
        figures = {name: getattr(self, name) for name in (limit[4:] for limit in asdict(Limits()))}
        return "\n".join(
            [f"{seconds:9.2f} s  {text}" for seconds, text in sorted(entries)]
            + [f"{self.seconds:.1f} s on a simulated {self.board}. Times are estimates, assuming {self.assumption}."]
            + [f"  {name:18}{value:.4g}" for name, value in figures.items() if value is not None]
        )


def summarise(scenario: Scenario, room: Room, card: SoundCard, witness: Witness) -> Report:
    answers: Verdicts = defaultdict(list)
    for verdict in witness.verdicts:
        answers[_subject(verdict, room)].append(verdict)
    firsts = {event: verdicts[0] for event, verdicts in answers.items() if event and event.step.speaker}
    decisions = [_answer(verdict, event) for event, verdicts in answers.items() for verdict in verdicts]
    gaps, memory = card.gaps(), witness.resident_bytes
    recoveries = [end - fault.end for fault in scenario.faults for start, end in gaps if start <= fault.end <= end]
    report = Report(
        board=scenario.board,
        assumption=BOARDS[scenario.board].assumption,
        seconds=card.clock.end,
        decisions=sorted(decisions, key=lambda answer: answer.seconds),
        warnings=witness.warnings,
        gaps=gaps,
        wrong_accepts=sum(
            verdict.speaker not in (None, event and event.step.speaker)  # not the label: a name may be "noise"
            for event, verdicts in answers.items()
            for verdict in verdicts
        ),
        delay_seconds=max((verdict.seconds - event.start for event, verdict in firsts.items()), default=None),
        lost_seconds=sum(end - start for start, end in gaps),
        overruns=card.overruns,
        recovery_seconds=max(recoveries, default=0.0) if scenario.faults else None,
        headroom=max(0.0, 1 - float(card.clock.load.values.max())),
        score_spread=_score_spread(firsts),
        memory_growth_mb=(max(memory) - memory[0]) / 1e6 if len(memory) > 1 else None,
    )
    report.failures.extend(_unmet_steps(room, answers) + _broken_limits(scenario.expect, report))
    return report


def _subject(verdict: Verdict, room: Room) -> Event | None:
    """Speech before noise, then whatever fills most of the attempt. Of two at once, the one who was accepted."""
    span = verdict.start_seconds, verdict.end_seconds

    def claim(event: Event) -> tuple[bool, float, bool]:
        return event.step.speaker is not None, event.overlap(*span), event.step.speaker == verdict.speaker

    return max(room.during(*span), key=claim, default=None)


def _answer(verdict: Verdict, event: Event | None) -> Answer:
    source, began = (event.label, event.start) if event else ("room", verdict.start_seconds)
    return Answer(**asdict(verdict), source=source, delay_seconds=verdict.seconds - began)


def _described(answer: Answer) -> str:
    outcome = f"{answer.outcome} {answer.speaker}" if answer.speaker else answer.outcome
    return f"{outcome} (score {answer.score:+.2f}), {answer.delay_seconds:.2f} s after {answer.source} began"


def _score_spread(firsts: dict[Event, Verdict]) -> float | None:
    scores: dict[Step, list[float]] = defaultdict(list)
    for event, verdict in firsts.items():
        scores[event.step].append(verdict.score)
    return max((max(repeats) - min(repeats) for repeats in scores.values() if len(repeats) > 1), default=None)


def _unmet_steps(room: Room, answers: Verdicts) -> list[str]:
    failures = []
    for event in room.events:
        verdicts = answers.get(event, [])
        accepted = {verdict.speaker for verdict in verdicts} - {None}
        met = {
            "accept": accepted == {event.step.speaker},
            "reject": bool(verdicts) and not accepted,
            "no_accept": not accepted,
            "nothing": not verdicts,
        }
        if event.step.expect and not met[event.step.expect]:
            got = ", ".join(f"{verdict.outcome} {verdict.speaker or ''}".strip() for verdict in verdicts) or "nothing"
            failures.append(f"{event.label} at {event.start:.1f} s: expected {event.step.expect}, got {got}.")
    return failures


def _broken_limits(limits: Limits, report: Report) -> list[str]:
    failures = []
    for key, limit in asdict(limits).items():
        if limit is None:
            continue
        bound, name = key.split("_", 1)
        if (value := getattr(report, name)) is None:
            failures.append(f"{key} is set, but nothing in this run gave a figure for it.")
        elif not (value <= limit if bound == "max" else value >= limit):
            failures.append(f"{name} is {value:.4g}, but {key} is {limit:g}.")
    return failures
