"""An evaluation from start to end."""

import json
import logging
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from edge import Model
from edge.detector import CELL_RATE
from edge.enroller import LEAST_SECONDS
from edge.verifier import LEAST_CELLS
from trainer import metrics, plots
from trainer.corpus import group
from trainer.errors import TrainerError
from trainer.evaluation.device import Device
from trainer.evaluation.protocol import Protocol, Test
from trainer.outputs import publish, scratch
from trainer.workers import in_parallel

PROMISES = (0.1, 0.03, 0.01, 0.003, 0.001)
MOST_IMPOSTOR_ATTEMPTS = 4000  # for each promise; an attempt is a whole run of the sequential test
TRIAL = np.dtype([("test", "i4"), ("clip", "i2"), ("rival", "i4"), ("is_target", "?"), ("score", "f4")])

log = logging.getLogger(__name__)


def evaluate(model: Model, protocol: Protocol, folder: Path) -> dict[str, Any]:
    """Writes report.json, det.png and promise.png, and returns the report."""
    default = model.calibration.false_accept
    rates = sorted({default, *(rate for rate in PROMISES if rate >= model.calibration.lowest_false_accept)})
    with scratch(folder) as home:
        device = Device(home)
        device.install(model)
        tests = _enrol(device, protocol)
        trials, misnamed = _score(device, tests)
        owners, impostors = np.flatnonzero(trials["is_target"]), np.flatnonzero(~trials["is_target"])
        if not (len(owners) and len(impostors)):
            raise TrainerError("Evaluation needs two speakers with speech to enrol on, and more speech to test on.")
        impostors = np.random.default_rng(0).permutation(impostors)[:MOST_IMPOSTOR_ATTEMPTS]
        kept = _accepted(device, tests, trials[impostors], rates)
        welcomed = _accepted(device, tests, trials[owners], [default])
    scores, is_target = trials["score"].astype(float), trials["is_target"].copy()
    talkers = np.array([test.speaker for test in tests])[trials["test"]]
    enrolled = np.array([enrolment.speaker for enrolment in protocol.enrolments])[trials["rival"]]
    interval = metrics.equal_error_interval(scores, is_target, talkers, enrolled)
    report = {
        "speakers": len(np.union1d(talkers, enrolled)),
        "clips": len(misnamed),
        "trials": len(trials),
        "eer_percent": 100 * metrics.equal_error_rate(scores, is_target),
        "eer_interval_percent": [100 * end for end in interval],
        "min_dcf": metrics.minimum_dcf(scores, is_target),
        "cllr_bits": metrics.cllr(scores, is_target),
        "identification_error_percent": None if protocol.listed else 100 * float(np.mean(misnamed)),
        "promised_false_accept_percent": 100 * default,
        "false_accept_percent": 100 * kept[default],
        "false_reject_percent": 100 * (1 - welcomed[default]),
        "promises": [{"promised": rate, "measured": measured} for rate, measured in kept.items()],
    }
    files = {
        "report.json": json.dumps(report, indent=1).encode() + b"\n",
        "det.png": plots.image(plots.det({model.folder.name: metrics.error_curve(scores, is_target)})),
        "promise.png": plots.image(plots.promise(kept, len(impostors))),
    }
    publish(folder, files)
    return report


def summary(report: dict[str, Any]) -> str:
    lines = [
        "{speakers} speakers, {clips} clips, {trials} trials",
        "EER                   {eer_percent:.2f} % (95 % interval {eer_interval_percent[0]:.2f} to "
        "{eer_interval_percent[1]:.2f})",
        "minDCF                {min_dcf:.3f}",
        "Cllr                  {cllr_bits:.3f} bits",
        "false accepts         {false_accept_percent:.2f} % ({promised_false_accept_percent:g} % promised)",
        "false rejects         {false_reject_percent:.2f} %",
    ]
    if report["identification_error_percent"] is not None:
        lines.append("identification error  {identification_error_percent:.2f} %")
    return "\n".join(lines).format(**report)


def _enrol(device: Device, protocol: Protocol) -> list[Test]:
    """Returns the tests, less what is lost with the enrolments that fail."""
    least_seconds = LEAST_CELLS / CELL_RATE if protocol.listed else LEAST_SECONDS
    jobs, seconds = [(enrolment, least_seconds) for enrolment in protocol.enrolments], {}
    for index, profile in enumerate(in_parallel(device.enrol, jobs, "enrolling")):
        if profile:
            device.store(index, profile)
            seconds[index] = profile.speech_seconds
    if protocol.listed and (short := sum(heard < LEAST_SECONDS for heard in seconds.values())):
        log.warning("%d enrolment(s) hold less than the %g s of speech that a device asks for.", short, LEAST_SECONDS)
    tests = []
    for test in protocol.tests:
        present = [rival in seconds for rival in test.rivals]
        rivals, is_target = list(compress(test.rivals, present)), list(compress(test.is_target, present))
        if rivals and (protocol.listed or any(is_target)):
            tests.append(test._replace(rivals=rivals, is_target=is_target))
    return tests


def _score(device: Device, tests: Sequence[Test]) -> tuple[np.ndarray, list[bool]]:
    """The trials; and for each clip, whether its best score is another speaker's."""
    parts, misnamed = [np.zeros(0, TRIAL)], []
    for index, scores in enumerate(in_parallel(device.score, [(test,) for test in tests], "scoring")):
        clips = np.flatnonzero(~np.isnan(scores).any(1))
        rivals, is_target = np.array(tests[index].rivals), np.array(tests[index].is_target)
        columns = np.broadcast_arrays(index, clips[:, None], rivals, is_target, scores[clips])
        parts.append(np.rec.fromarrays(columns, TRIAL).ravel())
        misnamed += (~is_target[scores[clips].argmax(1)]).tolist()
    return np.concatenate(parts), misnamed


def _accepted(device: Device, tests: Sequence[Test], trials: np.ndarray, rates: Sequence[float]) -> dict[float, float]:
    """For each of the rising rates: the share of the trials that the sequential test accepts."""
    attempts = group(np.sort(trials, order=["test", "rival"]), lambda trial: trial["test"])
    jobs = [(tests[test], [(t["clip"], t["rival"]) for t in own], rates[::-1]) for test, own in attempts.items()]
    counts = np.concatenate(list(in_parallel(device.decide, jobs, "deciding")))
    return {rate: float(np.mean(counts >= len(rates) - index)) for index, rate in enumerate(rates)}
