"""The boards: what is emulated of each, and what is assumed."""

from dataclasses import dataclass

from edge.capture import PACKET_SECONDS
from edge.tables import between
from firmware_sim.errors import SimulatorError


@dataclass(frozen=True)
class Card:
    """A sound card's format."""

    rate: int = between(8000, 192_000, 48000)
    channels: int = between(1, 8, 2)
    block_ms: float = between(1, 500, 1000 * PACKET_SECONDS)
    buffer_blocks: int = between(1, 1000, 4)
    drift_ppm: float = between(-50_000, 50_000, 0)  # positive if its clock runs fast

    @property
    def frames(self) -> int:
        """In a block."""
        return round(self.rate * self.block_ms / 1000)

    @property
    def true_rate(self) -> float:
        return self.rate * (1 + self.drift_ppm / 1e6)

    @property
    def block_seconds(self) -> float:
        return self.frames / self.true_rate


@dataclass(frozen=True)
class Board:
    name: str
    cpu: str  # as qemu names it
    cpu_part: int  # Arm's number for that core
    clock_hz: float
    instructions_per_cycle: float  # assumed, not measured
    card: Card  # no Pi has an input of its own, so this is a plausible one

    @property
    def instructions_per_second(self) -> float:
        """Of one core. Instructions divided by this give an estimated time."""
        return self.clock_hz * self.instructions_per_cycle

    @property
    def assumption(self) -> str:
        return (
            f"one {self.cpu} at {self.clock_hz / 1e9:g} GHz and {self.instructions_per_cycle:g} instructions per cycle"
        )


BOARDS = {
    board.name: board
    for board in (
        Board("pi-zero-2", "cortex-a53", 0xD03, 1.0e9, 0.5, Card(48000, 2)),
        Board("pi3", "cortex-a53", 0xD03, 1.2e9, 0.5, Card(44100, 1, drift_ppm=100)),
        Board("pi4", "cortex-a72", 0xD08, 1.5e9, 1.0, Card(48000, 1, drift_ppm=-50)),
        Board("pi5", "cortex-a76", 0xD0B, 2.4e9, 1.5, Card(48000, 2, drift_ppm=20)),
    )
}


def board_named(name: str) -> Board:
    if name not in BOARDS:
        raise SimulatorError(f"There is no board {name!r}. Choose from {', '.join(BOARDS)}.")
    return BOARDS[name]
