"""Converts a scorer's evidence to names, and formats it as text."""

from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from reasoner.evaluation.scorer import Evidence, Observation, Path, TripleScorer
from reasoner.formatting import format_count
from reasoner.graph.csr import Graph
from reasoner.graph.triples import Edges, Triples
from reasoner.inference.candidates import batch_by_query
from reasoner.inference.path_selection import select_opposing_paths, select_paths
from reasoner.inference.time_bins import format_known_intervals
from reasoner.inference.vocabulary import GraphVocabulary

type DecodedPath = Mapping[str, Any]

NO_PATHS_IN_MODEL = (
    "This is an embedding model: it has no paths. For explanations, train model=hybrid or attconvbilstm."
)
NO_PATH_FOUND = "No path supports this answer."
# The columns of `build_explanations`, each with the constructor of its empty value.
EXPLANATION_COLUMNS = {"paths": list, "against": list, "observations": list, "parts": dict, "note": str}


def build_explanations(
    scorer: TripleScorer, graph: Graph, vocabulary: GraphVocabulary, triples: Triples, max_paths: int
) -> tuple[dict[str, list[Any]], np.ndarray]:
    """Return `EXPLANATION_COLUMNS`, with `max_paths` (0 for all) paths for each triple.

    Also return the scores (n,), with NaN where the evidence has none.
    """
    evidence = [Evidence([])] * len(triples)
    for rows in batch_by_query(triples) if scorer.provides_paths else []:
        for row, item in zip(rows, scorer.measure_evidence(graph, triples[rows]), strict=True):
            evidence[row] = item
    empty_note = NO_PATH_FOUND if scorer.provides_paths else NO_PATHS_IN_MODEL
    columns: dict[str, list[Any]] = {name: [] for name in EXPLANATION_COLUMNS}
    for item in evidence:
        selected = select_paths(item.paths, max_paths)
        columns["paths"].append([_decode_path(path, group, graph, vocabulary) for path, group, _ in selected])
        columns["against"].append([_decode_path(path, None, graph, vocabulary) for path in select_opposing_paths(item)])
        columns["observations"].append([_decode_observation(each, vocabulary) for each in item.observations])
        columns["parts"].append({source: float(value) for source, value in item.parts.items()})
        columns["note"].append("" if item.observations or any(each.group for each in selected) else empty_note)
    return columns, np.array([np.nan if item.score is None else item.score for item in evidence], np.float32)


def split_into_groups(paths: Sequence[DecodedPath]) -> list[list[DecodedPath]]:
    """Return the paths of each group, in order, without those that add nothing."""
    groups: dict[int, list[DecodedPath]] = {}
    for path in paths:
        if path["group"] is not None:
            groups.setdefault(path["group"], []).append(path)
    return list(groups.values())


def split_observations(row: Mapping[Any, Any]) -> tuple[list[dict[str, str]], list[dict[str, str]]]:
    """Return the observations to show before a row's paths, since their source has a larger part, and the others."""
    parts, observations = row["parts"], row["observations"]
    leading_count = sum(parts.get(each["source"], 0) > parts.get("paths", 0) for each in observations)
    return observations[:leading_count], observations[leading_count:]


def format_path_statistics(path: DecodedPath) -> str:
    """Return those that a decoded path has of its effect, its weight, and its rule's support and body support."""
    statistics = [] if path["effect"] is None else [f"effect {path['effect']:+.2f}"]
    if path["weight"] or not statistics:  # a direct link gets no attention
        statistics.append(f"weight {path['weight']:.2f}")
    if path["cases"] is not None:
        constants = " and ".join(dict.fromkeys(path.get("fixed_labels", path["fixed"])))
        counts = f"right in {path['right']:,} of {format_count(path['cases'], 'case')}"
        statistics.append(f"{counts} with {constants}" if constants else counts)
    return ", ".join(statistics)


def format_triple(triple: list[str]) -> str:
    return "{} –{}→ {}".format(*triple)


def format_path_triples(path: DecodedPath) -> list[str]:
    """Return a decoded path's triples as text, by their labels if it has any, with their dates."""
    pairs = zip_longest(path.get("labels", path["facts"]), path.get("dates", []))
    return [format_triple(triple) + (f" ({dates})" if dates else "") for triple, dates in pairs]


def format_score_parts(parts: dict[str, float]) -> str:
    return ", ".join(f"{source} {value:+.2f}" for source, value in parts.items())


def format_reason(row: Mapping[Any, Any]) -> str:
    """Return the evidence that supports an explained row as one line, or else its note."""
    leading, trailing = map(_format_observations, split_observations(row))
    paths = _format_paths([path for path in row["paths"] if path["group"] is not None])
    return " | ".join(filter(None, [leading, paths, trailing])) or row["note"]


def flatten_explanations(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with its paths, observations and parts as text, for formats that have no lists."""
    formatters: dict[str, Callable[[Any], str]] = dict.fromkeys(("paths", "against", "rival_paths"), _format_paths)
    formatters |= {"observations": _format_observations, "parts": format_score_parts}
    return table.assign(**{name: table[name].map(formatter) for name, formatter in formatters.items() if name in table})


def _format_paths(paths: Sequence[DecodedPath]) -> str:
    return " | ".join(f"{'; '.join(format_path_triples(path))} ({format_path_statistics(path)})" for path in paths)


def _format_observations(observations: list[dict[str, str]]) -> str:
    return " | ".join(observation["text"] for observation in observations)


def _decode_observation(observation: Observation, vocabulary: GraphVocabulary) -> dict[str, str]:
    labels = vocabulary.entities.labels
    text = "".join(segment if isinstance(segment, str) else labels[segment] for segment in observation.segments)
    return {"source": observation.source, "text": text}


def _decode_path(path: Path, group: int | None, graph: Graph, vocabulary: GraphVocabulary) -> dict[str, Any]:
    edges = Edges.from_array(path.edges)
    triples, constants = edges.to_triples(), edges.target[[0, -1] if path.anchored else []]
    decoded = {
        "effect": None if path.effect is None else float(path.effect),
        "group": group,
        "weight": float(path.weight),
        "hops": list(path.hops),
        "facts": vocabulary.decode_triples(triples),
        "pattern": [vocabulary.format_directed_relation(relation) for relation in edges.directed_relation.tolist()],
        "right": None if path.right is None else int(path.right),
        "cases": None if path.cases is None else int(path.cases),
        "fixed": vocabulary.entities.names[constants].tolist(),
    }
    if graph.timeline is not None:
        decoded["dates"] = format_known_intervals(graph, triples)
    if vocabulary.has_labels:
        decoded["labels"] = vocabulary.decode_triples(triples, use_labels=True)
        decoded["fixed_labels"] = vocabulary.entities.labels[constants].tolist()
    return decoded
