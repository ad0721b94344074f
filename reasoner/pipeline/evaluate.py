"""Evaluates a saved run, or any scoring function, with the protocols."""

import inspect
import os
import reprlib
from collections.abc import Mapping
from typing import Any

from reasoner.config.composition import compose_config
from reasoner.errors import ReasonerError
from reasoner.evaluation.adapters import ScoreFunction, adapt_scorer
from reasoner.evaluation.protocols import MAX_VALID_TRIPLES, run_protocols
from reasoner.evaluation.scorer import Scorer, TripleScorer
from reasoner.graph.dataset import Dataset
from reasoner.models.registry import ModelClass
from reasoner.pipeline.source import convert_keywords_to_overrides, load_configured_dataset, merge_data_argument
from reasoner.runs.model_inputs import detect_inputs
from reasoner.runs.serialization import load_run
from reasoner.runtime.process_state import flush_denormals, preserve_process_state

BUDGET_VALID_TRIPLE_COUNT = 500


def evaluate_run(directory: str | os.PathLike[str], model_class: ModelClass | str | None = None) -> dict[str, Any]:
    """Recompute a run's metrics, on the test split too if training skipped it. No file is written."""
    run = load_run(directory, model_class)
    return evaluate_scorer(run.scorer, run.dataset, {**run.config, "test": True})


def evaluate(scorer: TripleScorer | Scorer | ScoreFunction, data: Any = None, **settings: Any) -> dict[str, Any]:
    """Return the metrics of a `Scorer`, or of a function of a graph and triples (n, 3) that returns n scores.

    `data` is what `train` takes, or a `Dataset`. `settings` are keys of the config, such as `protocols` and `seed`.
    """
    is_scorer = isinstance(scorer, TripleScorer) or hasattr(scorer, "score_facts")
    if isinstance(scorer, type) or not (is_scorer or _is_score_function(scorer)):
        raise ReasonerError(f"scorer must be a function of (graph, facts) or a Scorer, got {reprlib.repr(scorer)}.")
    overrides, table = merge_data_argument(convert_keywords_to_overrides(settings), data)
    config = compose_config(overrides)
    return evaluate_scorer(adapt_scorer(scorer), load_configured_dataset(config, table), config)


def evaluate_scorer(scorer: TripleScorer, dataset: Dataset, config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the metrics of the protocols that `config` selects, and the `inputs` that the scorer reads."""
    max_valid_triples = MAX_VALID_TRIPLES if config["budget"] is None else BUDGET_VALID_TRIPLE_COUNT
    with preserve_process_state(), flush_denormals():
        metrics = run_protocols(
            scorer,
            dataset,
            protocols=config["protocols"],
            test=config["test"],
            seed=config["seed"],
            max_valid_triples=max_valid_triples,
        )
    return metrics | {"inputs": detect_inputs(scorer)}


def _is_score_function(function: Any) -> bool:
    """Return whether `function` can be called with two positional arguments."""
    try:
        inspect.signature(function, follow_wrapped=False).bind("graph", "facts")
    except TypeError:
        return False
    except ValueError:  # an extension function may have no signature
        pass
    return True
