"""Restricts a data set's evaluation to its target relations. All its other triples are evidence."""

from dataclasses import replace

import numpy as np

from reasoner.errors import ReasonerError
from reasoner.graph.dataset import Dataset


def restrict_to_targets(dataset: Dataset, targets: list[int]) -> Dataset:
    """Return the data set with only the targets' triples in `valid` and `test`. The others move to `withheld`."""
    if not targets:
        return dataset
    if unseen := [dataset.relations[target] for target in targets if target >= dataset.trained_relation_count]:
        raise ReasonerError(f"target={unseen[0]}: the training split has no fact of this relation.")
    return _filter_held_out_splits(dataset, targets)


def _filter_held_out_splits(dataset: Dataset, targets: list[int]) -> Dataset:
    dataset = replace(dataset, targets=targets)
    valid, test, held_out = (dataset.get_triples(*splits) for splits in (["valid"], ["test"], ["valid", "test"]))
    splits = {"valid": valid[dataset.is_target(valid)], "test": test[dataset.is_target(test)]}
    tasks = dataset.tasks
    if tasks is not None:
        tasks = tasks[np.isin(tasks.triples.relation, targets)]
    return replace(
        dataset.replace_splits(**splits, withheld=held_out[~dataset.is_target(held_out)]),
        tasks=tasks if tasks is not None and tasks.is_true.any() else None,
        inductive=dataset.inductive and _filter_held_out_splits(dataset.inductive, targets),
    )
