import pandas as pd
import pytest
from inference_helpers import SAVED_RUNS, list_triples

from reasoner import Reasoner
from reasoner.io.facts import read_facts

NEW_PEOPLE = [f"new{index}" for index in range(70)]
ADDED_TRIPLES = [
    *((name, "works_for", "firm1") for name in NEW_PEOPLE),
    # Many tails for each head, so that the unfiltered search queries `knows` from the tail side.
    *((f"person{index % 2}", "knows", name) for index, name in enumerate(NEW_PEOPLE)),
    *(("person0", "knows", f"guest{index}") for index in range(70)),
]


def collect_distinct_triples(table):
    triples = list_triples(table)
    assert len(set(triples)) == len(triples)
    return set(triples)


def test_suggestions_are_unknown_type_compatible_and_sorted(model, known_triples, example_directory):
    entity_types = dict(pd.read_csv(example_directory / "types.csv").to_numpy())

    def collect_signatures(triples):
        return {(entity_types[head], relation, entity_types[tail]) for head, relation, tail in triples}

    table = model.complete(top=0, paths=1)
    suggestions = collect_distinct_triples(table)
    assert len(suggestions) > 100
    assert suggestions.isdisjoint(known_triples)
    assert collect_signatures(suggestions) <= collect_signatures(known_triples)
    assert table["probability"].is_monotonic_decreasing


def test_the_merged_file_marks_the_suggestions_and_reads_back_without_them(model, known_triples, tmp_path):
    table = model.complete("lives in", top=7, out=tmp_path / "new.xlsx", merged=tmp_path / "all.csv")
    assert list_triples(pd.read_excel(tmp_path / "new.xlsx", engine="openpyxl")) == list_triples(table)
    assert list_triples(pd.read_csv(tmp_path / "all.csv").query("inferred")) == list_triples(table)
    reloaded = read_facts(tmp_path / "all.csv")
    assert sorted(list_triples(reloaded.frame)) == sorted(known_triples)
    assert "7 inferred rows" in reloaded.notes[1]


@pytest.fixture(scope="module")
def extended_model():
    return Reasoner.load(SAVED_RUNS / "hybrid", add_facts=ADDED_TRIPLES)


@pytest.fixture(scope="module", params=[0, 100])
def options(request):
    return {"top": 0, "paths": 1, "max_queries": request.param}


@pytest.fixture(scope="module")
def unfiltered(extended_model, options):
    return extended_model.complete(**options)


@pytest.mark.parametrize(
    "filters",
    [
        {"tails": ["city1"]},
        {"tails": ["city1", "firm2", *NEW_PEOPLE]},
        {"heads": ["person0", "person1", "new3"]},
        {"heads": ["person0", *NEW_PEOPLE]},
        {"heads": ["person7", "person21", *NEW_PEOPLE], "tails": ["city1", "city2", "person0"]},
        {"relation": ["lives_in"]},
    ],
)
def test_a_filter_keeps_every_matching_row_of_the_unfiltered_result(extended_model, options, unfiltered, filters):
    filtered, expected = extended_model.complete(**options, **filters), unfiltered
    for parameter, names in filters.items():
        column = parameter.removesuffix("s")
        expected = expected[expected[column].isin(names)]
        assert filtered[column].isin(names).all()
    assert len(expected)
    assert collect_distinct_triples(expected) <= collect_distinct_triples(filtered)


def test_per_entity_keeps_the_best_rows_of_each_head_and_relation(extended_model, options, unfiltered):
    filtered = extended_model.complete(**options, per_entity=2)
    keys = ["head", "relation"]
    assert filtered.groupby(keys).size().max() == 2
    expected, actual = (table.assign(rank=table.groupby(keys).cumcount()) for table in (unfiltered, filtered))
    paired = expected[expected["rank"] < 2].merge(actual, "left", [*keys, "rank"], suffixes=("_expected", ""))
    assert (paired["probability"] >= paired["probability_expected"] - 1e-5).all()
