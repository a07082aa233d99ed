"""A scenario: what happens around a board, and what should come of it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from edge.profile import check_name
from edge.tables import between, lowered, one_of, read_table, read_toml, require
from firmware_sim.boards import BOARDS, Card
from firmware_sim.errors import SimulatorError
from firmware_sim.voices import recording

EXAMPLES = {path.stem: path for path in sorted(Path(__file__).with_name("scenarios").glob("*.toml"))}
LONGEST_SECONDS = 7 * 24 * 3600
FAULTS = ("stall", "busy", "overrun", "unplug", "mute", "clip", "power_loss")


@dataclass(frozen=True)
class Step:
    """Speech, silence or noise. Without `at`, it follows the step before."""

    speaker: str | None = None
    silence: float | None = between(0, LONGEST_SECONDS, None)  # seconds
    noise: float | None = between(0, LONGEST_SECONDS, None)
    audio: str | None = None
    level_db: float | None = between(-120, 20, None)
    at: float | None = between(0, LONGEST_SECONDS, None)
    times: int = between(1, 10_000, 1)
    every: float | None = between(0.1, LONGEST_SECONDS, None)
    expect: str | None = one_of("accept", "reject", "no_accept", "nothing", default=None)

    def __post_init__(self) -> None:
        if (self.speaker, self.silence, self.noise).count(None) != 2:
            raise SimulatorError("give exactly one of `speaker`, `silence` and `noise`.")
        if self.speaker is not None:
            check_name(self.speaker)
            if self.audio is None:
                raise SimulatorError("a speaker needs `audio`.")
        if self.silence is not None and (self.audio, self.level_db) != (None, None):
            raise SimulatorError("silence takes no `audio` and no `level_db`.")


@dataclass(frozen=True)
class Fault:
    kind: str = one_of(*FAULTS)
    at: float = between(0, LONGEST_SECONDS)
    seconds: float = between(0.001, LONGEST_SECONDS)

    @property
    def end(self) -> float:
        return self.at + self.seconds


@dataclass(frozen=True)
class Limits:
    """Each is the bound on the report's figure of the same name."""

    max_wrong_accepts: int = between(0, 1e6, 0)
    max_delay_seconds: float | None = between(0, LONGEST_SECONDS, None)
    max_lost_seconds: float | None = between(0, LONGEST_SECONDS, None)
    max_overruns: int | None = between(0, 1e9, None)
    max_recovery_seconds: float | None = between(0, LONGEST_SECONDS, None)
    min_headroom: float | None = between(0, 1, None)
    max_score_spread: float | None = between(0, 1e6, None)
    max_memory_growth_mb: float | None = between(0, 1e6, None)


@dataclass(frozen=True)
class Scenario:
    enroll: dict[str, tuple[str, ...]]  # each speaker's recordings
    timeline: tuple[Step, ...]
    board: str = one_of(*BOARDS, default="pi3")
    card: Card = BOARDS["pi3"].card
    cpu_share: float = between(1e-4, 1, 1.0)  # what other programs leave of the core
    boot_seconds: float = between(0, 3600, 20.0)
    model: str = "default"
    false_accept: float | None = between(0, 1, None)
    room_db: float = between(-120, 0, -60.0)
    seed: int = between(0, 2**32, 0)
    faults: tuple[Fault, ...] = ()
    expect: Limits = Limits()

    def __post_init__(self) -> None:
        require(bool(self.timeline), "timeline", "one or more steps", [])
        for step in self.timeline:
            if step.expect == "accept":
                require(step.speaker in self.enroll, "a speaker to accept", "named in [enroll]", step.speaker)

    @classmethod
    def load(cls, name: str | os.PathLike[str], **changes: Any) -> "Scenario":
        """A file, or an example by its name. `changes` replace top-level keys."""
        path = EXAMPLES.get(str(name), Path(name))
        return read_toml(path, lambda table: cls.from_dict(lowered(table, "scenario") | changes, path.parent))

    @classmethod
    def from_dict(cls, table: dict[str, Any], folder: Path = Path()) -> "Scenario":
        """Paths start from `folder`. What [card] leaves open is the board's."""
        scenario = read_table(cls, table, "scenario")
        stated = {key: getattr(scenario.card, key) for key in lowered(lowered(table, "").get("card", {}), "")}
        model = folder / scenario.model

        def located(name: str) -> str:
            return str(recording(name, folder))

        return replace(
            scenario,
            card=replace(BOARDS[scenario.board].card, **stated),
            model=str(model.absolute()) if model.is_dir() else scenario.model,
            enroll={speaker: tuple(map(located, names)) for speaker, names in scenario.enroll.items()},
            timeline=tuple(replace(step, audio=step.audio and located(step.audio)) for step in scenario.timeline),
        )
