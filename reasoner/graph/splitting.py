"""Holds triples out for validation and testing."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from reasoner.errors import ReasonerError
from reasoner.formatting import format_count
from reasoner.graph.redundancy import RedundantRelations, group_redundant_triples
from reasoner.graph.triples import Triples

MAX_HELD_OUT = 20_000  # in each split: more would slow evaluation without a useful gain in precision
MIN_RELIABLE_SIZE = 30


def complete_splits(
    given: Mapping[str, Triples],
    fractions: Mapping[str, float],
    seed: int,
    redundant: RedundantRelations,
    targets: list[int],
) -> tuple[dict[str, Triples], list[str]]:
    """Return train, valid and test, and notes. A split that is not `given` is held out of the given train."""

    def is_target(triples: Triples) -> np.ndarray:
        return np.isin(triples.relation, targets) | (not targets)

    fractions = {name: 0.0 if name in given else fraction for name, fraction in fractions.items()}
    triples = given["train"]
    group_ids = group_redundant_triples(triples, redundant)
    train, valid, test = split_triples(
        triples, fractions["valid"], fractions["test"], seed, group_ids, is_target(triples)
    )
    splits = {"valid": valid, "test": test, **given, "train": train}
    notes, group_count = [], int(np.count_nonzero(np.bincount(group_ids[is_target(triples)])))
    for name, purpose in ("valid", "validation"), ("test", "testing"):
        size = int(is_target(splits[name]).sum())
        if fractions[name]:
            is_short = size < compute_held_out_size(group_count, fractions[name])
            reason = "; training needs the others to keep every entity and relation" if is_short else ""
            notes.append(f"Held out {format_count(size, 'fact')} for {purpose}, with seed {seed}{reason}.")
        if size < MIN_RELIABLE_SIZE and (len(splits[name]) or fractions[name]):
            notes.append(f"Too few facts for {purpose} ({size}) for reliable metrics.")
    return splits, notes


def compute_held_out_size(count: int, fraction: float) -> int:
    return min(round(count * fraction), MAX_HELD_OUT)


def split_triples(
    triples: Triples,
    valid: float,
    test: float,
    seed: int,
    group_ids: np.ndarray | None = None,
    is_target: np.ndarray | None = None,
) -> tuple[Triples, Triples, Triples]:
    """Return train, valid and test, each in the given order. Train keeps every entity and relation.

    After a shuffle, the first triple of each entity and relation stays in training, and the last of the others are held
    out. If there are too few, both splits shrink in proportion. Triples with the same group id stay together, and
    `valid` and `test` are fractions of the groups that contain a target triple.
    """
    if not all(isinstance(fraction, int | float) and fraction >= 0 for fraction in (valid, test)) or valid + test >= 1:
        raise ReasonerError(
            f"data.valid={valid} and data.test={test}: each must be a fraction such as 0.1, with a sum below 1."
        )
    rng = np.random.default_rng(seed)
    group_ids = np.arange(len(triples)) if group_ids is None else group_ids
    is_target = np.ones(len(triples), bool) if is_target is None else is_target
    order = rng.permutation(len(triples))
    order = order[np.argsort(is_target[order], kind="stable")]  # prefer other triples for keeping an entity
    is_required = np.zeros(len(triples), bool)
    is_required[_find_first_occurrences(np.column_stack([triples.head, triples.tail])[order].ravel()) // 2] = True
    is_required[_find_first_occurrences(triples.relation[order])] = True
    groups = pd.unique(group_ids[order[is_target[order]]])
    valid_count, test_count = compute_held_out_size(len(groups), valid), compute_held_out_size(len(groups), test)
    held_out = rng.permutation(
        groups[~np.isin(groups, group_ids[order[is_required]])][::-1][: valid_count + test_count]
    )
    boundary = math.ceil(len(held_out) * valid_count / max(valid_count + test_count, 1))
    is_valid, is_test = np.isin(group_ids, held_out[:boundary]), np.isin(group_ids, held_out[boundary:])
    return triples[~is_valid & ~is_test], triples[is_valid], triples[is_test]


def _find_first_occurrences(ids: np.ndarray) -> np.ndarray:
    first = np.full(ids.max(initial=-1) + 1, len(ids))
    np.minimum.at(first, ids, np.arange(len(ids)))
    return first[first < len(ids)]
