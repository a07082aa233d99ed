"""A plan: every choice that makes one model differ from another. It is stored as plan.toml."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from edge.blocks import BLOCK_SECONDS
from edge.model import Model
from edge.tables import between, one_of, read_table, read_toml, require
from trainer.errors import TrainerError

PLAN = "plan.toml"
CHEAP_MODEL = "default"  # whose network listens beside an encoder, unless a plan says otherwise
BLOCK_MS = round(1000 * BLOCK_SECONDS)
STEP_MS = 40  # of the learned network, which sees this much of the frames at once
FAMILIES = ("mfcc", "lfcc", "lpcc", "mgdf", "amf", "iff")
NORMALISATIONS = ("none", "mean", "warp")


@dataclass(frozen=True)
class Framing:
    """How audio is cut into frames. All features of a model share it, but for an encoder."""

    sample_rate: int = one_of(8000, 16000, default=16000)
    frame_ms: int = between(10, 64, 32)
    hop_ms: int = between(1, 64, 20)

    def __post_init__(self) -> None:
        require(self.hop_ms <= self.frame_ms, "hop_ms", f"1 to {self.frame_ms}", self.hop_ms)
        require(BLOCK_MS % self.hop_ms == 0, "hop_ms", f"a divisor of the {BLOCK_MS} ms block", self.hop_ms)

    @property
    def length(self) -> int:
        """Samples in a frame."""
        return self.sample_rate * self.frame_ms // 1000

    @property
    def hop(self) -> int:
        """Samples from one frame to the next."""
        return self.sample_rate * self.hop_ms // 1000

    @property
    def count(self) -> int:
        """Frames in a block."""
        return BLOCK_MS // self.hop_ms


@dataclass(frozen=True)
class Feature:
    """One family's coefficients, and what is done to them."""

    family: str = one_of(*FAMILIES, default="mfcc")
    order: int = 20
    bands: int = between(2, 128, 40)
    deltas: int = between(0, 2, 2)  # 1 adds Δ, 2 adds ΔΔ as well
    energy: bool = True  # adds Δ log energy
    normalisation: str = one_of(*NORMALISATIONS, default="mean")

    def __post_init__(self) -> None:
        require(1 <= self.order < self.bands, "order", f"1 to {self.bands - 1}", self.order)


@dataclass(frozen=True)
class Learned:
    """The learned family: the size of its network, and how long it trains."""

    bands: int = between(24, 128, 80)
    stem: int = between(0, 256, 32)  # channels of two layers that slide along the bands; 0 for none
    width: int = between(8, 2048, 192)
    blocks: int = between(0, 16, 4)
    pooled: int = between(8, 4096, 384)
    embedding: int = between(8, 1024, 128)
    cohort: int = between(1, 4096, 384)  # components of the background model
    steps: int = between(1, 10**8, 20_000)
    copies: int = between(1, 1000, 20)  # of the corpus, each in other rooms and noise
    trained: str = ""  # a model whose network is taken as it is, in place of training one

    def __post_init__(self) -> None:
        require(self.bands % 4 == 0, "bands", "a multiple of 4", self.bands)


@dataclass(frozen=True)
class Plan:
    framing: Framing = Framing()
    features: tuple[Feature, ...] = (Feature(),)
    gaussians: int = between(1, 4096, 128)
    nuisance: int = between(0, 512, 32)  # directions of the GMM's means that enrolment takes out as the room's doing
    learned: Learned | None = None
    encoder: str = ""  # the ONNX file of a pretrained encoder

    def __post_init__(self) -> None:
        rate, hop_ms = self.framing.sample_rate, self.framing.hop_ms
        require(bool(self.features), "features", "one or more [[features]] tables", self.features)
        require(not self.encoder or rate == 16000, "sample_rate", "16000 for an encoder", rate)
        if self.learned:
            require(STEP_MS % hop_ms == 0, "hop_ms", f"a divisor of the network's {STEP_MS} ms step", hop_ms)

    @classmethod
    def load(cls, path: Path) -> "Plan":
        def build(table: dict[str, Any]) -> Plan:
            require(bool(table), "a plan", "at least one setting", table)
            return read_table(cls, table, "plan")

        return read_toml(path, build)

    @classmethod
    def reusing(cls, name: str) -> "Plan":
        """The plan of a bundled model, or of the one in a folder, with its network taken as it is."""
        folder = Model.load(name).folder
        plan = cls.load(folder / PLAN)
        if not plan.learned:
            raise TrainerError(f"The model in {folder} has no learned network.")
        trained = str(folder.resolve()) if folder == Path(name) else name
        return replace(plan, learned=replace(plan.learned, trained=trained), encoder="")

    def to_toml(self) -> str:
        tables = [("", {"gaussians": self.gaussians, "nuisance": self.nuisance, "encoder": self.encoder})]
        tables += [("[framing]\n", asdict(self.framing))]
        tables += [("[[features]]\n", asdict(feature)) for feature in self.features]
        tables += [("[learned]\n", asdict(self.learned))] if self.learned else []
        return "\n".join(
            head + "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in table.items() if v != "")
            for head, table in tables
        )
