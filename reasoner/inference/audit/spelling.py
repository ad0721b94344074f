"""Finds rare names that are one or two edits away from a common name in the same role."""

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from reasoner.graph.csr import Graph
from reasoner.graph.triples import Triples
from reasoner.inference.audit.findings import NO_ALTERNATIVE, Findings, concatenate_findings, create_findings
from reasoner.runtime.arrays import iterate_groups, split_into_batches

MAX_RARE_DEGREE, MIN_DEGREE_RATIO = 3, 4  # a common name has at least this multiple of the rare name's facts
MAX_COMMON_COUNT, MAX_RARE_FRACTION = 2000, 0.5  # of the facts; where more have a rare name, one is no evidence
MIN_LENGTH, LONG_NAME_LENGTH = 3, 10  # a long name may have two edits
MAX_COLLISION_RATE = 0.5  # of common names that are near another one. Above it, the names are serial codes.
SPELLING_WEIGHT = 0.6  # distinct things do have similar names, which the collision rate only partly measures
NAMES_PER_BATCH = 4096


def find_misspellings(graph: Graph, labels: np.ndarray, triples: Triples) -> Findings:
    """Check all known triples of some relations. `labels` (entity_count,) are the entities' display texts."""
    parts = []
    for _, rows in iterate_groups(triples.relation):
        for role in "tail", "head":
            entities = getattr(triples, role)[rows]
            index, intended, doubt = _match_rare_entities(graph.degree, labels, entities)
            reasons = (
                f'"{labels[rare]}" may be a misspelling of "{labels[common]}", which is in '
                f"{graph.degree[common]:,} facts."
                for rare, common in zip(entities[index], intended, strict=True)
            )
            parts.append(create_findings(rows[index], doubt, reasons, intended if role == "tail" else NO_ALTERNATIVE))
    return concatenate_findings(parts)


def _match_rare_entities(
    degree: np.ndarray, labels: np.ndarray, entities: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the indices into `entities` of the misspelt ones, the intended entity of each, and their doubt."""
    distinct, is_rare = np.unique(entities), degree[entities] <= MAX_RARE_DEGREE
    common = distinct[np.argsort(-degree[distinct], kind="stable")[:MAX_COMMON_COUNT]]
    common, rare = common[degree[common] >= MIN_DEGREE_RATIO], distinct[degree[distinct] <= MAX_RARE_DEGREE]
    no_match = entities[:0], entities[:0], 0.0
    if not (len(common) and 0 < is_rare.mean() <= MAX_RARE_FRACTION):
        return no_match
    common_names = _normalize_names(labels[common])
    collision_count = ((_compute_distances(common_names, common_names) < np.inf).sum(axis=1) > 1).sum()
    if (collision_rate := (collision_count + 0.5) / (len(common) + 1)) > MAX_COLLISION_RATE:
        return no_match
    matches = []
    for batch in split_into_batches(rare, NAMES_PER_BATCH):
        distance = _compute_distances(_normalize_names(labels[batch]), common_names)
        distance[degree[common] < MIN_DEGREE_RATIO * degree[batch, None]] = np.inf
        matches.append(np.where(distance.min(axis=1) < np.inf, common[distance.argmin(axis=1)], NO_ALTERNATIVE))
    index = np.flatnonzero(is_rare)
    intended = np.concatenate(matches)[np.searchsorted(rare, entities[index])]
    doubt = -SPELLING_WEIGHT * np.log(is_rare.mean() * collision_rate)
    return index[intended != NO_ALTERNATIVE], intended[intended != NO_ALTERNATIVE], float(doubt)


def _normalize_names(labels: np.ndarray) -> list[str]:
    return [" ".join(label.casefold().split()) for label in labels]


def _compute_distances(names: list[str], others: list[str]) -> np.ndarray:
    """Return (len(names), len(others)): the edit distances, with infinity where a pair is not a near match."""
    distance = cdist(names, others, scorer=OSA.distance, score_cutoff=2, dtype=np.float32)
    # Any two amounts or dates of one length are a few edits apart.
    length = np.array([len(name) * any(map(str.isalpha, name)) for name in names])
    max_distance = np.digitize(length, [MIN_LENGTH, LONG_NAME_LENGTH])
    return np.where(distance <= max_distance[:, None], distance, np.float32(np.inf))
