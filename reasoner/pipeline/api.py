"""Training from Python."""

from typing import Any

import pandas as pd

from reasoner.config.composition import is_custom_model
from reasoner.inference.reasoner import Reasoner
from reasoner.pipeline.source import convert_keywords_to_overrides
from reasoner.pipeline.train import run_training
from reasoner.runs.serialization import load_run


def train(data: Any = None, model: str | None = None, **settings: Any) -> Reasoner:
    """Train, test, calibrate and save a model, and return it loaded for inference.

    `data` is a benchmark name, a path, a table, a list of triples, a graph object or a dict of splits. `settings` are
    the keys of `train.py`, with two underscores for a dot: `train("facts.csv", "complex", model__dim=64)`.
    """
    overrides = convert_keywords_to_overrides(settings)
    run_directory = run_training(overrides if model is None else {"model": model, **overrides}, data)
    run = load_run(run_directory, model if isinstance(model, str) and is_custom_model(model) else None)
    return Reasoner(run, training_table=data if isinstance(data, pd.DataFrame | list) else None)
