"""Opens the Optuna study of a search. Its journal file makes an interrupted search resumable."""

import json
import os
from pathlib import Path
from typing import Any

import optuna
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import TrialState

from reasoner.errors import ReasonerError
from reasoner.pipeline.search import SearchConfig, is_integer_range

_STUDY_NAME = "search"
_IDENTITY_ATTRIBUTE = "search"  # the user attribute that records the search's settings
_RECORD_PREFIX = b'{"op_code":'  # of every line of an Optuna journal


def open_study(journal_path: Path, search: SearchConfig, seed: int) -> optuna.Study:
    """Return a new study, or the one in `journal_path` if it has the same settings apart from `trials`."""
    storage, identity = _open_storage(journal_path), search.model_dump() | {"trials": None}
    if optuna.get_all_study_names(storage):
        previous = optuna.load_study(study_name=_STUDY_NAME, storage=storage)
        if not previous.get_trials(states=[TrialState.COMPLETE]):  # a misspelt data set, say, can be corrected
            optuna.delete_study(study_name=_STUDY_NAME, storage=storage)
        elif not _is_same_search(previous.user_attrs[_IDENTITY_ATTRIBUTE], identity):
            raise ReasonerError(
                f"{journal_path.parent} contains a search with other settings. Repeat those, or choose another out=."
            )
    direction: Any = "minimize" if search.metric.endswith(".mr") else "maximize"
    study = optuna.create_study(storage=storage, study_name=_STUDY_NAME, direction=direction, load_if_exists=True)
    study.set_user_attr(_IDENTITY_ATTRIBUTE, identity)
    # With the same seed, a resumed search would sample its first trials again.
    study.sampler = optuna.samplers.TPESampler(seed=(seed + len(study.trials)) % 2**32)
    # A grid point that was enqueued just before an interruption would displace the next one.
    for _ in study.get_trials(states=[TrialState.WAITING]):
        study.tell(study.ask(), state=TrialState.FAIL)
    return study


def _open_storage(journal_path: Path) -> JournalStorage:
    directory = journal_path.parent
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ReasonerError(f"Cannot create {directory}: {error.strerror}. Choose another out=.") from error
    if not journal_path.exists() and any(directory.iterdir()):
        raise ReasonerError(f"{directory} is neither empty nor a search to resume. Choose another out=.")
    lock = JournalFileOpenLock(str(journal_path))
    if journal_path.exists():
        lock.acquire()
        try:
            _truncate_partial_record(journal_path)
        finally:
            lock.release()
    return JournalStorage(JournalFileBackend(str(journal_path), lock))


def _is_same_search(first: dict[str, Any], second: dict[str, Any]) -> bool:
    """Compare the types of the ranges too: 1 == 1.0, but Optuna cannot change a distribution within a study."""
    return first == second and all(
        is_integer_range(domain) == is_integer_range(second["space"][key])
        for key, domain in first["space"].items()
        if isinstance(domain, dict)
    )


def _truncate_partial_record(journal_path: Path) -> None:
    """Truncate the journal at its first incomplete record. Optuna would append to it, and then fail to parse it."""
    offset = 0
    for line in journal_path.read_bytes().splitlines(keepends=True):
        if offset == 0 and not _RECORD_PREFIX.startswith(line[: len(_RECORD_PREFIX)]):
            raise ReasonerError(f"{journal_path} is not the journal of a search. Choose another out=.")
        try:
            json.loads(line)
        except ValueError:
            break
        if not line.endswith(b"\n"):
            break
        offset += len(line)
    os.truncate(journal_path, offset)
