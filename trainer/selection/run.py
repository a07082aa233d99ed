"""A selection from start to end."""

from collections.abc import Sequence
from pathlib import Path

from trainer.augment import Acoustics
from trainer.corpus import Recording
from trainer.encoder.stream import fit_encoder
from trainer.learning.stream import reused
from trainer.outputs import scratch
from trainer.plan import FAMILIES
from trainer.selection import space
from trainer.selection.bench import Bench
from trainer.selection.question import Question
from trainer.selection.report import Report
from trainer.selection.search import search
from trainer.study.cache import Cache
from trainer.study.panels import prepare
from trainer.trials import CLIP_SECONDS


def select(
    recordings: Sequence[Recording],
    folder: Path,
    question: Question,
    *,
    families: Sequence[str] = FAMILIES,
    learned: Sequence[str] = (),
    encoder: Path | None = None,
    confirm_all: bool = False,
    board: str | None = None,
    sample_rate: int = 16000,
    clip_seconds: float = CLIP_SECONDS,
    acoustics: Acoustics | None = None,
    seed: int = 0,
) -> Report:
    """Writes the plan, candidates.csv and report.html. The networks of the `learned` models compete too."""
    networks = [space.with_network(name, sample_rate) for name in learned]
    networks += [space.with_encoder(encoder, sample_rate)] if encoder else []
    stream = fit_encoder(encoder, recordings, acoustics or Acoustics(sample_rate), seed) if encoder else None
    known = {speaker for plan in networks for speaker in reused(plan)[1]}
    with scratch(folder) as arrays:
        study = prepare(recordings, arrays, sample_rate, clip_seconds, acoustics, known, seed)
        bench = Bench(study, Cache(folder / "cache", study.checksum()), board, stream)
        search(bench, question, space.starts(families, sample_rate))
        bench.add(networks)  # after the search, because a trained network has no neighbours
        bench.confirm(bench.candidates if confirm_all else question.finalists(bench.candidates))
    report = Report(study, question, bench.candidates, question.answer(bench.candidates), board)
    report.write(folder)
    return report
