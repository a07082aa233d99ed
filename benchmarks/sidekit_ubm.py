"""Run by training.py in SIDEKIT's own Python, with: FRAMES.npy GAUSSIANS LIKELIHOOD.

Prints CPU seconds and the mean log-likelihood: after its own schedule, and once further EM has reached LIKELIHOOD.
"""

import os
import sys
from copy import deepcopy
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np

sys.modules["sidekit.nnet"] = Mock()  # its networks need an old torch, and its mixtures do not
for removed in (bool, float, int, object):  # from NumPy, since SIDEKIT's last release
    vars(np).setdefault(removed.__name__, removed)

from sidekit import Mixture  # noqa: E402

MOST_PASSES = 150


def cpu_seconds() -> float:
    return sum(os.times()[:4])  # its E step runs in a child process


frames, gaussians, target = np.load(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
files = np.array_split(frames, len(frames) // 1000)
server = SimpleNamespace(load=lambda index: [files[index]], stack_features=lambda *_, **__: frames)
mixture, start = Mixture(), cpu_seconds()
mixture.EM_split(server, list(range(len(files))), gaussians)
statistics = deepcopy(mixture)
for done in range(MOST_PASSES + 1):
    seconds = cpu_seconds() - start
    statistics._reset()
    likelihood = sum(mixture._expectation(statistics, file) for file in files) / len(frames)
    if not done:
        print(seconds, likelihood)
    if likelihood >= target:
        break
    mixture._maximization(statistics)
print(seconds, likelihood)
