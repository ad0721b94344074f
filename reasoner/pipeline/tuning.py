"""Grid and TPE search with Optuna. It selects on the validation split, and never scores the test split."""

import itertools
import json
import logging
import os
import random
import shlex
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

lazy import optuna
lazy from optuna import Study, Trial
lazy from optuna.trial import TrialState

from reasoner.config.composition import Overrides, flatten_overrides, pop_setting
from reasoner.config.schema import PositiveCount
from reasoner.config.validation import validate_value
from reasoner.config.values import iterate_leaves
from reasoner.errors import DivergenceError, ReasonerError, format_suggestion
from reasoner.pipeline.search import SearchConfig, is_integer_range, read_search
from reasoner.pipeline.train import compose_run_config, run_training
from reasoner.runs.directory import read_metrics, write_json
lazy from reasoner.pipeline.study import open_study
lazy from reasoner.runs.serialization import delete_model_arrays

logger = logging.getLogger(__name__)

JOURNAL_FILE, BEST_TRIAL_FILE = "study.log", "best.json"
DEFAULT_TPE_TRIAL_COUNT = 30


@dataclass(frozen=True)
class Best:
    """The best trial of a search."""

    figure: float  # the value of the search's metric on validation
    settings: dict[str, Any]  # all the overrides of that trial

    @property
    def command(self) -> str:
        texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in self.settings.items()}
        return shlex.join(["python", "train.py", *(f"{key}={text}" for key, text in texts.items())])


def tune(search: str | os.PathLike[str], overrides: Overrides = (), trials: int | None = None) -> Best:
    """Run a built-in search or a search file until it has `trials` trials in total, and return the best.

    `out=` names the output directory. A search that is given the same directory again resumes.
    """
    search_config, fixed_values = read_search(search), flatten_overrides(overrides)
    output_directory = Path(pop_setting(fixed_values, "out") or f"runs/tune-{Path(search).stem}").expanduser()
    settings = search_config.settings | fixed_values
    search_config = search_config.replace(
        space={key: domain for key, domain in search_config.space.items() if key not in fixed_values},
        trials=search_config.trials if trials is None else validate_value("trials", trials, PositiveCount),
        settings=settings,
    )
    seed = compose_run_config(settings | {"protocols": [search_config.protocol]})["seed"]
    for key, value in search_config.iterate_values():
        compose_run_config(settings | {key: value})
    space = {
        key: _cast_range(key, domain, settings) if isinstance(domain, dict) else domain
        for key, domain in search_config.space.items()
    }
    if not find_spec("optuna"):
        raise ReasonerError('Tuning needs Optuna. In the project\'s directory, run: pip install ".[tune]"')

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return _run_search(search_config.replace(space=space), output_directory, seed)
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = f"{error.filename or output_directory / JOURNAL_FILE}: {error.strerror or error}"
        raise ReasonerError(f"{cause}. Repeat the command to resume the search.") from error
    finally:
        optuna.logging.set_verbosity(verbosity)


def _cast_range(key: str, bounds: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """Return the range with `low` and `high` in the setting's type, which selects the distribution."""
    return bounds | {
        name: dict(iterate_leaves("", compose_run_config(settings | {key: bounds[name]}))).get(key, bounds[name])
        for name in ("low", "high")
    }


def _run_search(search: SearchConfig, output_directory: Path, seed: int) -> Best:
    study = open_study(output_directory / JOURNAL_FILE, search, seed)
    finished_points = [trial.params for trial in study.get_trials(states=[TrialState.COMPLETE, TrialState.PRUNED])]
    if search.sampler == "grid":
        grid = [dict(zip(search.space, values, strict=True)) for values in itertools.product(*search.space.values())]
        random.Random(seed).shuffle(grid)  # so that any prefix is a uniform sample
        for point in grid[: search.trials]:
            if point not in finished_points:
                study.enqueue_trial(point)
                _run_trial(study, search, output_directory)
    else:
        for _ in range((search.trials or DEFAULT_TPE_TRIAL_COUNT) - len(finished_points)):
            _run_trial(study, search, output_directory)

    if not study.get_trials(states=[TrialState.COMPLETE]):
        raise ReasonerError(f"Every trial in {output_directory} diverged. Search among lower learning rates.")
    best = Best(study.best_value, search.settings | study.best_params)
    write_json(output_directory / BEST_TRIAL_FILE, asdict(best))
    return best


def _run_trial(study: Study, search: SearchConfig, output_directory: Path) -> None:
    trial = study.ask()
    point = {key: _sample_value(trial, key, domain) for key, domain in search.space.items()}
    candidate_directories = (output_directory / f"trial-{number}" for number in itertools.count(trial.number))
    run_directory = next(path for path in candidate_directories if not path.exists())
    logger.info(f"Trial {trial.number}: {' '.join(f'{key}={value}' for key, value in point.items())}")
    try:
        run_training(search.settings | point | {"test": False, "protocols": [search.protocol], "out": run_directory})
    except DivergenceError as error:
        logger.info(str(error))
        delete_model_arrays(run_directory)
        study.tell(trial, state=TrialState.PRUNED)
        return
    delete_model_arrays(run_directory)
    metrics = dict(iterate_leaves("", read_metrics(run_directory)["valid"]))
    if not metrics:
        raise ReasonerError(f'metric="{search.metric}" needs a validation split, and a protocol that applies to it.')
    if search.metric not in metrics:
        raise ReasonerError(f'No validation metric "{search.metric}".{format_suggestion(search.metric, metrics)}')
    study.tell(trial, metrics[search.metric])


def _sample_value(trial: Trial, key: str, domain: Any) -> Any:
    if isinstance(domain, list):
        return trial.suggest_categorical(key, domain)
    suggest = trial.suggest_int if is_integer_range(domain) else trial.suggest_float
    return suggest(key, domain["low"], domain["high"], log=bool(domain.get("log")))
