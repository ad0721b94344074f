import pytest
from inference_helpers import SAVED_RUNS, list_triples

from reasoner import Reasoner


@pytest.mark.parametrize("omitted_index", range(3))
def test_known_answers_appear_only_with_include_known(model, known_triples, omitted_index):
    query = [None if index == omitted_index else name for index, name in enumerate(("Amir Chen", "lives in", "Lyon"))]
    filtered, unfiltered = (model.predict(*query, top=0, include_known=include) for include in (False, True))
    expected = {
        triple
        for triple in known_triples
        if all(name in (None, component) for name, component in zip(query, triple, strict=True))
    }
    assert expected
    assert len(unfiltered) == len(model.dataset.relations if omitted_index == 1 else model.dataset.entities)
    assert set(list_triples(unfiltered)) - set(list_triples(filtered)) == expected
    assert set(list_triples(unfiltered[unfiltered["known"]])) == expected
    assert unfiltered["probability"].is_monotonic_decreasing
    assert list_triples(model.predict(*query, top=3)) == list_triples(filtered)[:3]


def test_each_query_row_gets_its_answers_or_its_error_in_order(model):
    rows = [("?", "lives in", "Lyon"), ("Ada Morau", "uses", "?"), ("?", "?", "Lyon"), ("Ada Moreau", "?", "Lyon")]
    table = model.predict(queries=rows, top=2)
    assert table["query"].tolist() == [0, 0, 1, 2, 3, 3]
    assert table["probability"].isna().tolist() == table["error"].notna().tolist() == [0, 0, 1, 1, 0, 0]
    assert 'Did you mean "Ada Moreau"' in table["error"][2]
    assert "exactly one column" in table["error"][3]
    assert list_triples(table[:2]) == list_triples(model.predict(relation="lives in", tail="Lyon", top=2))
    assert list_triples(table[4:]) == list_triples(model.predict(head="Ada Moreau", tail="Lyon", top=2))


def test_each_scored_row_gets_its_score_or_its_error_in_order(model):
    known = "Amir Chen", "uses", "SQL"
    rows = [known, ("Nobody", "uses", "SQL"), ("Amir Chen", "", "C"), known]
    table = model.score(rows)
    assert list_triples(table) == rows
    assert table["score"].notna().tolist() == table["known"].tolist() == [True, False, False, True]
    assert table["error"].isna().tolist() == [True, False, False, True]
    assert model.score(rows[1:2])["error"][0].startswith('No entity "Nobody"')


def test_when_ranks_every_time_bin_and_marks_the_best_as_likely():
    model = Reasoner.load(SAVED_RUNS / "hybrid-dated")
    table = model.predict("person2", "works_for", "firm2", when=True, top=0)
    assert sorted(table[["start", "end"]].to_numpy().tolist()) == model.dataset.time_bins.tolist()
    assert table["score"].is_monotonic_decreasing
    assert table["likely"][0]
    assert "masked" in table.attrs["notes"][-1]
