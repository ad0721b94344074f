"""Complete graphs, and the mechanisms that hide some of their triples from a run."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from reasoner.graph.loading import load_dataset
from reasoner.inference.vocabulary import GraphVocabulary
from reasoner.io.columns import ROLES

FAMILY_GRAPH = "family"
FOUNDER_COUPLE_COUNT, GENERATION_COUNT, CITY_COUNT, RELOCATION_RATE = 24, 3, 12, 0.15

type Mechanism = Callable[[pd.DataFrame, float, np.random.Generator], np.ndarray]  # returns `is_hidden` (n,)


def select_uniform_rows(table: pd.DataFrame, rate: float, rng: np.random.Generator) -> np.ndarray:
    return np.arange(len(table)) < round(rate * len(table))


def select_rows_by_relation(table: pd.DataFrame, rate: float, rng: np.random.Generator) -> np.ndarray:
    """The relations' rates are evenly spaced from 0 to twice `rate`."""
    return _select_rows_by_group(table["relation"], rate, rng)


def select_rows_by_head(table: pd.DataFrame, rate: float, rng: np.random.Generator) -> np.ndarray:
    """Not at random: the heads' rates are evenly spaced from 0 to twice `rate`."""
    return _select_rows_by_group(table["head"], rate, rng)


def select_rows_by_query(table: pd.DataFrame, rate: float, rng: np.random.Generator) -> np.ndarray:
    """Not at random: a head loses either all of its tails for a relation, or none."""
    query_ids = table.groupby(["head", "relation"]).ngroup().to_numpy()
    return rng.random(int(query_ids.max()) + 1)[query_ids] < rate


MECHANISMS: dict[str, Mechanism] = {
    "uniform": select_uniform_rows,
    "relation": select_rows_by_relation,
    "head": select_rows_by_head,
    "query": select_rows_by_query,
}


def split_triples(data: str, mechanism: str, rate: float, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the observed and the hidden triples, by name. `data` is a data source or `FAMILY_GRAPH`."""
    if data == FAMILY_GRAPH:
        table = generate_family_graph(seed)
    else:
        dataset = load_dataset(data)
        table = pd.DataFrame(GraphVocabulary(dataset).decode_columns(dataset.full_graph.triples))
    rng = np.random.default_rng(seed)
    table = table.sort_values(ROLES).iloc[rng.permutation(len(table))].reset_index(drop=True)
    is_hidden = MECHANISMS[mechanism](table, rate, rng)
    return table[~is_hidden], table[is_hidden]


def generate_family_graph(seed: int) -> pd.DataFrame:
    """Return every triple of a few generations. `lives in` follows the father, with `RELOCATION_RATE` exceptions."""
    rng = np.random.default_rng(seed)
    rows: list[tuple[str, str, str]] = []
    cities: dict[str, int] = {}
    parents: dict[str, tuple[str, ...]] = {}

    def add_person(couple: tuple[str, ...] = ()) -> str:
        name = f"p{len(cities)}"
        is_relocated = not couple or rng.random() < RELOCATION_RATE
        cities[name], parents[name] = int(rng.integers(CITY_COUNT)) if is_relocated else cities[couple[0]], couple
        rows.append((name, "lives in", f"c{cities[name]}"))
        rows.extend((name, relation, parent) for relation, parent in zip(("father", "mother"), couple, strict=False))
        rows.extend((name, "grandparent", grandparent) for parent in couple for grandparent in parents[parent])
        return name

    couples = [(add_person(), add_person()) for _ in range(FOUNDER_COUPLE_COUNT)]
    for _ in range(GENERATION_COUNT):
        generation = []
        for couple in couples:
            rows += [(couple[0], "spouse", couple[1]), (couple[1], "spouse", couple[0])]
            children = [add_person(couple) for _ in range(rng.integers(2, 5))]
            rows += [(child, "sibling", other) for child in children for other in children if child != other]
            generation += children
        shuffled = rng.permutation(generation).tolist()
        couples = [
            pair for pair in zip(shuffled[::2], shuffled[1::2], strict=False) if parents[pair[0]] != parents[pair[1]]
        ]
    return pd.DataFrame(rows, columns=ROLES).drop_duplicates()


def _select_rows_by_group(groups: pd.Series, rate: float, rng: np.random.Generator) -> np.ndarray:
    group_ids, names = pd.factorize(groups, sort=True)
    return rng.random(len(groups)) < rng.permutation(np.linspace(0, 2 * rate, len(names)))[group_ids]
