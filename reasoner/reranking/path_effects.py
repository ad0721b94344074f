"""Measures the effect of each path on a reranker's score, by rescoring each pair with subsets of its paths.

An *item* is the one walk that represents a path, or a direct link between the pair's entities that is not also a path.
Its effect is the mean of two marginal contributions: that of adding it to nothing, and that of adding it to all other
walks and links. The second alone would be about 0 for each of two proofs that both suffice. Crediting a walk with its
path's other walks would rank "one of many similar entities has this answer" above the rule that made all those answers.
The features of the sources stay fixed.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from reasoner.graph.triples import Columns
from reasoner.nn.batch import PairBatch, PathBatch, move_tensors
from reasoner.nn.path_network import PathNetwork
from reasoner.paths.collection import CONSTANT_RULE
from reasoner.paths.rules import compute_confidence
from reasoner.paths.sampler import PATH_FEATURE_NAMES, RULE_SUMMARY_NAMES, Paths
from reasoner.runtime.arrays import find_matches, split_into_batches

SUBSETS_PER_CALL = 1024
NO_ITEM = -1


class Links(NamedTuple):
    pair_index: np.ndarray  # (link_count,) ascending
    directed_relation: np.ndarray
    item: np.ndarray  # the index of the one-hop path that is the link, or else an index after those of the paths


class Effects(NamedTuple):
    by_item: np.ndarray  # (item_count,) the paths come first
    other_links: Links  # those that are not paths


@dataclass(frozen=True, eq=False)
class _Subsets(Columns):
    pair_index: np.ndarray  # (subset_count,)
    item: np.ndarray  # or `NO_ITEM`
    is_complement: np.ndarray  # whether the subset has all of the pair's evidence except `item`, instead of only it

    def find_members(
        self, pair_index: np.ndarray, item: np.ndarray, item_fraction: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the subset index, the row, and the fraction of that row which the subset has, all (member_count,).

        The rows are sorted by `pair_index`, and each one's `item` is `item_fraction` of it.
        """
        subset, row = find_matches(pair_index, self.pair_index)
        fraction = np.where(item[row] == self.item[subset], item_fraction[row], 0)
        fraction = np.where(self.is_complement[subset], 1 - fraction, fraction)
        return subset[fraction > 0], row[fraction > 0], fraction[fraction > 0]


def measure_effects(network: PathNetwork, batch: PairBatch, paths: Paths, scores: np.ndarray) -> Effects:
    """Return the effects in a `batch` on the CPU, whose pairs have these `paths` and `scores` (pair_count,)."""
    links, device = _find_links(batch, paths), next(network.parameters()).device
    other_links = Links(*(column[links.item >= len(paths.pair_index)] for column in links))
    item_pair = np.concatenate([paths.pair_index, other_links.pair_index])
    item, pair = np.arange(len(item_pair)), np.arange(len(scores))
    subsets = _Subsets(
        np.concatenate([item_pair, item_pair, pair]),
        np.concatenate([item, item, np.full_like(pair, NO_ITEM)]),
        np.repeat([False, True, False], [len(item), len(item), len(pair)]),
    )
    subset_scores = np.empty(len(subsets), np.float32)
    # In the order of the pairs, each call encodes few distinct sequences.
    for rows in split_into_batches(np.argsort(subsets.pair_index, kind="stable"), SUBSETS_PER_CALL):
        subset_batch = _build_subset_batch(batch, paths, links, subsets[rows])
        subset_scores[rows] = network(move_tensors(subset_batch, device))[0].cpu().numpy()
    alone, without, empty = np.split(subset_scores, [len(item), 2 * len(item)])
    return Effects((alone - empty[item_pair] + scores[item_pair] - without) / 2, other_links)


def select_walks(
    paths: Paths, pair_index: np.ndarray, subset: np.ndarray, path: np.ndarray, fraction: np.ndarray
) -> Paths:
    """Return the paths of subsets of the pairs `pair_index`. `subset[i]` has `fraction[i]` of the walks of `path[i]`.

    A pair's rule totals include rules whose paths were not kept, so a subset gets its fraction of the kept total.
    """
    sequences, sequence_index = np.unique(paths.sequence_index[path], return_inverse=True)
    selected = Paths(
        pair_index=subset,
        sequence_index=sequence_index,
        sequences=paths.sequences[sequences],
        entities=paths.entities[path],
        rule_index=paths.rule_index[path],
        support=paths.support[path],
        body_support=paths.body_support[path],
        probability=paths.probability[path] * fraction,
        walk_count=paths.walk_count[path] * fraction,
        rule_summary=paths.rule_summary[pair_index],
    )
    summary, totals, kept_totals = selected.rule_summary, _sum_rule_terms(selected), _sum_rule_terms(paths)
    for name, total in totals.items():
        columns = _get_family_columns(name)
        ratio = np.divide(total, kept_totals[name][pair_index], out=np.zeros(total.shape), where=total > 0)
        summary[:, columns] = np.log1p(np.expm1(2 * summary[:, columns]) * ratio) / 2  # as the sampler scales a total
    max_confidence = np.zeros(2 * len(pair_index))
    np.maximum.at(
        max_confidence, _get_family_keys(selected), compute_confidence(selected.support, selected.body_support)
    )
    summary[:, _get_family_columns("max_confidence")] = 2 * np.sqrt(max_confidence).reshape(-1, 2)
    return selected


def _sum_rule_terms(paths: Paths) -> dict[str, np.ndarray]:
    """Return each total of the rule summary (pair_count, 2), over the mined and the constant rules of `paths`."""
    confidence, keys = compute_confidence(paths.support, paths.body_support), _get_family_keys(paths)
    terms = {
        "rule_count": np.ones_like(confidence),
        "confidence_sum": confidence,
        "squared_confidence_sum": confidence**2,
        "weighted_probability_sum": confidence * paths.probability,
        "probability_sum": paths.probability,
    }
    return {name: np.bincount(keys, term, 2 * len(paths.rule_summary)).reshape(-1, 2) for name, term in terms.items()}


def _get_family_keys(paths: Paths) -> np.ndarray:
    return 2 * paths.pair_index + (paths.rule_index == CONSTANT_RULE)


def _get_family_columns(name: str) -> list[int]:
    return [RULE_SUMMARY_NAMES.index(f"{family}_{name}") for family in ("mined", "constant")]


def _find_links(batch: PairBatch, paths: Paths) -> Links:
    if batch.neighborhood is None:
        return Links(*np.empty((3, 0), np.int64))
    pair_index, relation, body = (
        batch.neighborhood.link_pair.numpy(),
        batch.neighborhood.link_relation.numpy(),
        paths.body,
    )
    link, path = find_matches(paths.pair_index, pair_index)
    is_same = (body[path, 0] == relation[link]) & (body[path, 1:] < 0).all(axis=1)
    item = np.full(len(pair_index), NO_ITEM)
    item[link[is_same]] = path[is_same]
    is_other = item == NO_ITEM
    item[is_other] = len(body) + np.arange(is_other.sum())
    return Links(pair_index, relation, item)


def _build_subset_batch(batch: PairBatch, paths: Paths, links: Links, subsets: _Subsets) -> PairBatch:
    """Return the batch that has one pair for each subset."""
    # The walks of a constant rule are its training examples, so they are kept or removed together.
    item_fraction = np.where(paths.rule_index == CONSTANT_RULE, 1, 1 / paths.walk_count)
    subset, path, fraction = subsets.find_members(paths.pair_index, np.arange(len(item_fraction)), item_fraction)
    selected = select_walks(paths, subsets.pair_index, subset, path, fraction)
    path_features = batch.paths.features.numpy()[path]
    path_features[:, : len(PATH_FEATURE_NAMES)] = selected.compute_features()  # the others describe the dates
    indices = selected.sequences, selected.sequence_index, selected.pair_index, selected.rule_index
    path_batch = PathBatch(
        *map(torch.from_numpy, (*indices, selected.probability, path_features, selected.rule_summary))
    )
    rows, neighborhood = torch.from_numpy(subsets.pair_index), batch.neighborhood
    if neighborhood is not None:
        link_subset, link, _ = subsets.find_members(links.pair_index, links.item, np.ones(len(links.item)))
        neighborhood = neighborhood._replace(
            bag_index=neighborhood.bag_index[rows],
            link_pair=torch.from_numpy(link_subset),
            link_relation=neighborhood.link_relation[link],
        )
    features = tuple(values[rows] for values in batch.features)
    return PairBatch(batch.directed_relation[rows], batch.is_relation_query[rows], path_batch, features, neighborhood)
