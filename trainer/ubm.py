"""EM on frames that lie on disk, spread over the workers."""

from functools import reduce
from operator import add
from pathlib import Path

import numpy as np

from trainer import gmm
from trainer.corpus import group
from trainer.errors import TrainerError
from trainer.rows import Rows, spread_over
from trainer.workers import in_parallel

LEAST_FRAMES = 20  # per Gaussian
JOB_FRAMES, MOST_JOBS = 50_000, 500  # of a pass. Neither depends on the workers, so neither does the order of the sums.


def fit_ubm(rows: Rows, gaussians: int, seed: int) -> gmm.Gmm:
    """Fitted to all the frames, which must have been saved."""
    start, count = grow(rows, gaussians, seed), sum(rows.lengths)
    shares = np.cumsum([0, *rows.lengths]) // max(JOB_FRAMES, count // MOST_JOBS)
    jobs = group(range(len(rows)), lambda index: shares[index]).values()

    def statistics_of(model: gmm.Gmm) -> gmm.Statistics:
        return reduce(add, in_parallel(_statistics, [(model, rows.path, job) for job in jobs], "training the UBM"))

    return gmm.converge(start, statistics_of)


def grow(rows: Rows, gaussians: int, seed: int) -> gmm.Gmm:
    """On a sample, whose size follows the Gaussians and not the corpus."""
    if (count := sum(rows.lengths)) < LEAST_FRAMES * gaussians:
        raise TrainerError(
            f"{count} frames of speech are too few for {gaussians} Gaussians, which need "
            f"{LEAST_FRAMES * gaussians}. Add recordings, or lower `gaussians` in a plan."
        )
    return gmm.fit(spread_over(rows, count, gmm.GROWING_FRAMES * gaussians), gaussians, seed)


def _statistics(model: gmm.Gmm, path: Path, indices: list[int]) -> gmm.Statistics:
    rows = Rows.load(path)
    return reduce(add, (gmm.expectation(model, rows[index]) for index in indices))
