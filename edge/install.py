"""Switches the device to another model.

Everything is checked before the switch, and the switch is one rename. Profiles are stored only after it, and any
command can rebuild those that are not yet. So a kill at any moment leaves the old or the new model working.
"""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from edge.errors import EdgeError
from edge.files import read_limited, remove_drafts, sync, write_private
from edge.installed import BUNDLED, Installed, load_installed, models_folder
from edge.model import MANIFEST, MANIFEST_LIMIT, Model
from edge.roster import usable
from edge.selftest import self_test
from edge.store import Store, locked

ENTRY_LENGTH = 16

log = logging.getLogger(__name__)


def install(name: str, store: Store, *, force: bool = False) -> Model:
    """`name` is a bundled model or a model's folder. `default` is not copied, so that it follows upgrades."""
    model = Model.load(name)
    with _changing() as before:
        entry = BUNDLED if name == BUNDLED else _copy(model)
        return _switch(before if entry == before.current else Installed(entry, before.current), store, force)


def roll_back(store: Store, *, force: bool = False) -> Model:
    """Swaps the current model and the previous one."""
    with _changing() as before:
        if not before.previous:
            raise EdgeError("There is no earlier model to go back to: none has been installed.")
        return _switch(Installed(before.previous, before.current), store, force)


def model_files(model: Model) -> dict[str, bytes]:
    """All that a copy of the model needs, by file name."""
    return {**model.files, MANIFEST: read_limited(model.folder / MANIFEST, MANIFEST_LIMIT)}


@contextmanager
def _changing() -> Iterator[Installed]:
    """Afterwards, copies that the record does not name are deleted: older models, and that of a failed install."""
    folder = models_folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(folder):
        remove_drafts(folder)
        before = Installed.read()
        try:
            yield before
        finally:
            kept = Installed.read()
            for path in folder.glob("[0-9a-f]" * ENTRY_LENGTH):
                if path.name not in kept:
                    shutil.rmtree(path)


def _copy(model: Model) -> str:
    """The folder is named by the fingerprint, so installing a model again can only repair it."""
    entry = model.fingerprint[:ENTRY_LENGTH]
    for name, content in model_files(model).items():
        write_private(models_folder() / entry / name, content, overwrite=True)
    sync(models_folder())
    return entry


def _switch(after: Installed, store: Store, force: bool) -> Model:
    model = load_installed(after.current)
    self_test(model)
    _, problems = usable(store.survey(), model)
    if problems and not force:
        raise EdgeError(f"{' '.join(problems)} The model was not switched; --force switches all the same.")
    after.write()
    store.survey(model)
    for problem in problems:
        log.warning("%s Until then `edge listen` and `edge serve` leave it out, and `edge verify` stops.", problem)
    return model
