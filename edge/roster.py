"""The model and the profiles of a command that runs for months, kept in step with what is on the disk."""

import logging
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from edge.decision import Decision, Outcome
from edge.enroller import rebuilt
from edge.errors import EdgeError
from edge.installed import load_model, models_folder
from edge.model import Model
from edge.profile import Profile
from edge.selftest import self_test
from edge.store import Store

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Roster:
    model: Model
    profiles: dict[str, Profile]


def usable(entries: Iterable[Profile | EdgeError], model: Model) -> tuple[dict[str, Profile], list[str]]:
    """Of a store's survey: the profiles as `model` makes them, by name, and why each other one is left out."""
    profiles, problems = [], []
    for entry in entries:
        try:
            if isinstance(entry, EdgeError):
                raise entry
            profiles.append(rebuilt(entry, model))
        except EdgeError as error:
            problems.append(str(error))
    repeated = [name for name, count in Counter(profile.name for profile in profiles).items() if count > 1]
    problems += [f"Two profiles are named {name!r}. Delete one of the files." for name in repeated]
    return {profile.name: profile for profile in profiles if profile.name not in repeated}, problems


class LiveRoster:
    """A profile that cannot be used is left out, and a model that cannot be used is not switched to.

    Only the start stores rebuilt profiles: two commands with different models would undo each other's for ever.
    """

    def __init__(
        self, store: Store, model: str | None = None, speaker: str | None = None, false_accept: float | None = None
    ) -> None:
        self._store, self._model_name, self._speaker, self.false_accept = store, model, speaker, false_accept
        self._model_folder = models_folder() if model is None else Path(model)  # a bundled one never changes
        model_stamp, first = _stamp(self._model_folder), self._checked(load_model(model))
        store.survey(first)
        self._stamps = model_stamp, _stamp(store.folder)  # each before its reading, so that no change slips between
        self._roster = self._read(first)
        if not self._roster.profiles:
            raise store.nobody(speaker)

    def current(self) -> Roster:
        """The very same object until the model or a profile changes. That costs a look at two folders."""
        stamps = _stamp(self._model_folder), _stamp(self._store.folder)
        if stamps != self._stamps:
            self._reload(self._roster.model if stamps[0] == self._stamps[0] else self._next_model())
            self._stamps = stamps
        return self._roster

    def confirmed(self, decision: Decision, roster: Roster) -> Decision:
        """An accept that was made with `roster` stands only if its speaker is enrolled at this moment."""
        if (name := decision.speaker) is None or _same_voice(roster.profiles[name], self.current().profiles.get(name)):
            return decision
        return replace(decision, outcome=Outcome.REJECT, speaker=None)

    def _checked(self, model: Model) -> Model:
        model.calibration.checked(self.false_accept)
        self_test(model)
        return model

    def _next_model(self) -> Model:
        running = self._roster.model
        try:
            model = load_model(self._model_name)
            return running if model.fingerprint == running.fingerprint else self._checked(model)
        except (EdgeError, OSError) as error:
            log.warning("%s Going on with the earlier model.", error)
            return running

    def _reload(self, model: Model) -> None:
        old, new = self._roster, self._read(model)
        same = (_same_voice(old.profiles.get(name), new.profiles.get(name)) for name in old.profiles | new.profiles)
        if model is not old.model or not all(same):
            self._roster = new
            log.warning("Now using model %s, for %s.", model.fingerprint[:16], ", ".join(new.profiles) or "nobody")

    def _read(self, model: Model) -> Roster:
        try:
            entries = self._store.survey()
        except EdgeError as error:
            entries = [error]
        wanted = (entry for entry in entries if isinstance(entry, EdgeError) or self._speaker in (None, entry.name))
        profiles, problems = usable(wanted, model)
        for problem in problems:
            log.warning("%s It is left out.", problem)
        return Roster(model, profiles)


def _same_voice(one: Profile | None, other: Profile | None) -> bool:
    """Whether both come from the same enrolment, whichever models made them."""
    return one is not None and other is not None and _origin(one) == _origin(other)


def _origin(profile: Profile) -> tuple[bytes, ...]:
    return profile.takes or tuple(tensor.tobytes() for tensor in profile.voiceprint.values())


def _stamp(folder: Path) -> object:
    """Differs whenever a file in the folder has been added, removed or changed."""
    try:
        with os.scandir(folder) as entries:
            return {entry.name: _version(entry) for entry in entries if not entry.name.startswith(".")}
    except OSError as error:
        return error.errno


def _version(entry: os.DirEntry[str]) -> object:
    try:
        status = entry.stat()
    except OSError as error:  # just deleted, or a link to nothing
        return error.errno
    return status.st_ino, status.st_size, status.st_ctime_ns
