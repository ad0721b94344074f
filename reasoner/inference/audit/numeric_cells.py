"""Collects the numbers and dates of a run, which may be sheet cells, entity attributes or the tails of triples."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from reasoner.graph.attributes import AttributeTable
from reasoner.graph.csr import Graph
from reasoner.graph.triples import Triples
from reasoner.inference.vocabulary import GraphVocabulary
from reasoner.io.cell_values import convert_years_to_datetimes, parse_attribute
from reasoner.io.columns import ROLES
from reasoner.io.tables.cells import list_numeric_cells
from reasoner.io.tables.record_set import RecordSet
from reasoner.runtime.arrays import iterate_groups

MAX_SUBJECT_FRACTION = 0.05  # of a relation's tails that are also heads. Above it, numeric names are entity ids.
_DTYPES = {"head": object, "relation": object, "tail": object, "value": float, "is_date": bool, "is_fact": bool}


def collect_numeric_cells(
    graph: Graph, vocabulary: GraphVocabulary, attributes: AttributeTable, records: RecordSet | None
) -> pd.DataFrame:
    """Return the columns of `list_numeric_cells`. Only a cell of `records` has a location.

    An attribute's `tail` is None, since most are never shown. `format_value` gives its text.
    """
    parts = [pd.DataFrame(columns=list(_DTYPES)).astype(_DTYPES)]
    parts += _parse_tails(graph, vocabulary) if records is None else [list_numeric_cells(records)]
    listed = set(parts[-1]["relation"].unique()) if records is not None else set()
    for name, attribute in attributes.numbers.items():
        if name not in listed:
            columns = {"head": list(attribute.values), "value": list(attribute.values.values())}
            parts.append(
                pd.DataFrame(columns).assign(relation=name, tail=None, is_date=attribute.is_date, is_fact=False)
            )
    return pd.concat([part.astype(_DTYPES) for part in parts], ignore_index=True)


def match_triples(cells: pd.DataFrame, vocabulary: GraphVocabulary, triples: Triples) -> np.ndarray:
    """Return (n,): the index in `triples` of each cell's fact, or -1."""
    ids = [cells[role].map(vocabulary.by_role[role].ids.get).fillna(-1).to_numpy(np.int64) for role in ROLES]
    index = pd.MultiIndex.from_arrays([triples.head, triples.relation, triples.tail]).get_indexer(
        pd.MultiIndex.from_arrays(ids)
    )
    return np.where(cells["is_fact"], index, -1)


def select_attribute_cells(cells: pd.DataFrame, names: Collection[str] | None) -> np.ndarray:
    """Return (n,): whether each cell belongs to one of the attributes `names`, or to any for None."""
    return (~cells["is_fact"] & (names is None or cells["relation"].isin(names))).to_numpy(bool)


def format_value(value: float, is_date: bool) -> str:
    if is_date:
        return str(convert_years_to_datetimes(np.array([value]))[0]).removesuffix("T00:00:00")
    return f"{value:.12g}"


def _parse_tails(graph: Graph, vocabulary: GraphVocabulary) -> Iterator[pd.DataFrame]:
    triples = graph.triples
    is_head = np.bincount(triples.head, minlength=graph.n_entities) > 0
    for relation, rows in iterate_groups(triples.relation):
        tails, name = triples.tail[rows], vocabulary.relations.labels[relation]
        if is_head[tails].mean() <= MAX_SUBJECT_FRACTION and (
            parsed := parse_attribute(name, pd.Series(vocabulary.entities.labels[tails]))
        ):
            names = pd.DataFrame(vocabulary.decode_columns(triples[rows]))
            yield names.assign(value=parsed.values, is_date=parsed.is_date, is_fact=True)
