"""From a published encoder and the user's corpus to a stream."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize

from edge.detector import Detector
from edge.graph import Graph, Stage
from edge.pipeline import Pipeline
from trainer.augment import PIECE_SECONDS, Acoustics
from trainer.corpus import Recording, decode
from trainer.encoder.published import Published
from trainer.encoder.tuning import tuned
from trainer.errors import TrainerError
from trainer.extract import batches, opened
from trainer.families.encoder import RUN, SAMPLE_RATE, SAMPLES, FilterBank, encoder_graph, normalised_bands
from trainer.graphs.tensor import Builder
from trainer.graphs.voice import voice_graph
from trainer.streams.cohort import Cohort
from trainer.streams.encoder import EncoderStream, hold_evidence
from trainer.workers import in_parallel

TUNING_PIECES = 96
COHORT_FILES, COHORT_SECONDS, COHORT_SIZE = 600, 2 * PIECE_SECONDS, 192


def fit_encoder(path: Path, recordings: Sequence[Recording], acoustics: Acoustics, seed: int) -> EncoderStream:
    """Tunes the encoder, and fits its background, on the recordings as they sound in many scenes."""
    published, rng = Published.load(path), np.random.default_rng(seed)
    sample = [recordings[index] for index in rng.permutation(len(recordings))[:COHORT_FILES]]
    inputs = list(islice(_inputs(published.bank, sample, acoustics, rng), TUNING_PIECES))
    if len(inputs) < 2:
        raise TrainerError("The corpus holds too little speech to try the encoder on.")
    graph = encoder_graph(published.bank, tuned(published.network, inputs))
    graphs = _pipeline_of(graph)
    jobs = [(batch, graphs, acoustics, (seed, index)) for index, batch in enumerate(batches(sample, 2000))]
    sums = [row for rows in in_parallel(_sums, jobs, "fitting the encoder's background") for row in rows]
    return EncoderStream(graph, Cohort.fit(normalize(np.concatenate(sums)), COHORT_SIZE, seed))


def _clips(recordings: Sequence[Recording], acoustics: Acoustics, rng: np.random.Generator) -> Iterator[np.ndarray]:
    for recording in recordings:
        yield from acoustics.replays(decode(recording.path, SAMPLE_RATE, COHORT_SECONDS), rng)


def _inputs(
    bank: FilterBank, recordings: Sequence[Recording], acoustics: Acoustics, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """What the network would get for the first piece of each clip."""
    builder, detector = Builder(), Detector(Graph(voice_graph(SAMPLE_RATE)), SAMPLE_RATE)
    builder.output("bands", normalised_bands(builder, bank))
    tensors = {"piece": np.zeros((SAMPLES // RUN, RUN), np.float32)}
    stage = Stage(Graph(builder.serialize()), tensors)
    for clip in _clips(recordings, acoustics, rng):
        if blocks := [detector.tensors["audio"].copy() for _ in detector.speech_in(clip)]:
            tensors["piece"][:] = np.resize(blocks, tensors["piece"].shape)
            stage.reset()
            stage()
            yield tensors["bands"].copy()


def _pipeline_of(encoder: bytes) -> dict[str, bytes]:
    """The graphs of a pipeline that has no other stream."""
    features, evidence = Builder(), Builder()
    features.carry("nothing", features.input("nothing", 1))
    hold_evidence(evidence, opened(encoder).outputs["encoded"][1])
    graphs = {"features": features.serialize(), "evidence": evidence.serialize()}
    return graphs | {"voice": voice_graph(SAMPLE_RATE), "encoder": encoder}


def _sums(
    batch: Sequence[Recording], graphs: dict[str, bytes], acoustics: Acoustics, seed: tuple[int, int]
) -> list[np.ndarray]:
    pipeline, sums = Pipeline(lambda name: opened(graphs[name]), SAMPLE_RATE), []
    for clip in _clips(batch, acoustics, np.random.default_rng(seed)):
        pipeline.forget()
        sum(pipeline.hear(clip))
        if pipeline.tensors["encoded_cells"].item():
            sums.append(pipeline.tensors["encoded_sum"].copy())
    return sums
