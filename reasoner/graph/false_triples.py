"""The triples that a source states to be false. They add no entity or relation, and never displace a true triple."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from reasoner.formatting import format_count
from reasoner.graph.csr import Graph
from reasoner.graph.dataset import Dataset
from reasoner.graph.splitting import compute_held_out_size
from reasoner.graph.triples import Triples


def encode_false_triples(
    frames: Mapping[str, pd.DataFrame], dataset: Dataset, true_graph: Graph
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Return the distinct triples (n, 3) of each split's frame, and notes on the rows that cannot be used."""
    entities, relations = pd.Index(dataset.entities), pd.Index(dataset.relations)
    indexes = {"head": entities, "relation": relations, "tail": entities}
    splits, unknown_count, conflict_count = {}, 0, 0
    for split, frame in frames.items():
        rows = frame[list(indexes)].drop_duplicates()
        ids = np.column_stack([index.get_indexer(pd.Index(rows[role])) for role, index in indexes.items()])
        ids = ids[(ids >= 0).all(axis=1)].astype(np.int64)
        is_true = true_graph.contains(Triples.from_array(ids))
        splits[split] = ids[~is_true]
        unknown_count, conflict_count = unknown_count + len(rows) - len(ids), conflict_count + int(is_true.sum())
    reasons = {"with a name that is in no true fact": unknown_count, "also stated to be true": conflict_count}
    notes = [f"Set aside {format_count(count, 'false fact')} {reason}." for reason, count in reasons.items() if count]
    return splits, notes


def split_false_triples(
    given: Mapping[str, np.ndarray], fractions: Mapping[str, float], seed: int, targets: list[int]
) -> dict[str, np.ndarray]:
    """Return the non-empty splits, after holding `fractions` of the target triples out of the given train."""
    splits = dict(given)
    if (train := given.get("train")) is not None:
        order = np.random.default_rng(seed).permutation(np.flatnonzero(np.isin(train[:, 1], targets) | (not targets)))
        ends = np.cumsum([0, *(compute_held_out_size(len(order), fraction) for fraction in fractions.values())])
        for split, rows in zip(fractions, np.split(order, ends)[1:-1], strict=True):
            splits.setdefault(split, train[np.sort(rows)])
        splits["train"] = np.delete(train, order[: ends[-1]], axis=0)
    return {split: triples for split, triples in splits.items() if len(triples)}


def merge_false_triples(known: Mapping[str, np.ndarray], added: np.ndarray, true_graph: Graph) -> dict[str, np.ndarray]:
    """Return the splits with the new triples of `added` in train, and without those that `true_graph` contains."""
    previous = Triples.from_array(np.concatenate([added[:0], *known.values()]))
    is_known = Graph.from_triples(previous, true_graph.n_entities, true_graph.n_relations).contains
    train = np.concatenate([known.get("train", added[:0]), added[~is_known(Triples.from_array(added))]])
    splits = {
        name: ids[~true_graph.contains(Triples.from_array(ids))] for name, ids in {**known, "train": train}.items()
    }
    return {split: triples for split, triples in splits.items() if len(triples)}
