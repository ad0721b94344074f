from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from inference_helpers import SMALL_HYBRID, list_triples

from reasoner import Reasoner, train
from reasoner.graph.constraints import Constraints
from reasoner.io.columns import ROLES

SHEET_ERRORS = {  # the wrong value and part of the reason, by order and column
    ("O6", "city"): ("Corfe", 'point to "Avonby"'),
    ("O11", "city"): ("Gatrh", 'misspelling of "Garth"'),
    ("O7", "customer"): ("C999", "No other fact has this value"),
    ("O8", "freight"): ("45530.00", "far above"),
    ("O9", "shipped"): ("2019-12-01", "is before ordered"),
}


def test_audit_ranks_an_injected_error_in_the_top_three(model):
    false_triple = "Ada Moreau", "works in", "Reef Tower"
    table = model.add_facts([false_triple]).audit("works in", top=3)
    assert false_triple in list_triples(table)
    assert table["doubt"].is_monotonic_decreasing


def test_audit_gives_the_true_tail_as_the_competing_candidate(model):
    false_triple = "Ada Moreau", "lives in", "Osaka"
    table = model.add_facts([false_triple]).audit("lives in", top=20)
    assert table["rival"][list_triples(table).index(false_triple)] == "Lyon"


def test_audit_lists_constraint_violations_first(model):
    dataset = replace(model.dataset, constraints=Constraints(functional=["lives in"]))
    constrained = Reasoner(replace(model.run, dataset=dataset)).add_facts([("Amir Chen", "lives in", "Osaka")])
    table = constrained.audit("lives in", top=3)
    assert list_triples(table[:2]) == [("Amir Chen", "lives in", "Osaka"), ("Amir Chen", "lives in", "Lyon")]
    assert table["reason"].str.contains("lives in is functional").tolist() == [True, True, False]


@pytest.fixture(scope="module")
def sheet_model(tmp_path_factory):
    """A run on 240 orders with `SHEET_ERRORS`. The customer determines the zip and the city."""
    rng, index, directory = np.random.default_rng(0), np.arange(240), tmp_path_factory.mktemp("orders")
    ordered = np.datetime64("2020-01-01") + rng.integers(900, size=len(index)).astype("timedelta64[D]")
    columns = {
        "order": [f"O{row}" for row in index],
        "customer": [f"C{row % 12}" for row in index],
        "zip": [f"Z{row % 12}" for row in index],
        "city": np.array(["Avonby", "Brill", "Corfe", "Dunmow", "Eston", "Garth"])[index % 6],
        "freight": rng.uniform(10, 90, len(index)).round(2).astype(str),
        "ordered": ordered.astype(str),
        "shipped": (ordered + np.timedelta64(3, "D")).astype(str),
    }
    table = pd.DataFrame(columns).set_index("order")
    for (order, column), (value, _) in SHEET_ERRORS.items():
        table.loc[order, column] = value
    table.to_csv(directory / "orders.csv")
    return train(directory / "orders.csv", out=directory / "run", data__key="order", protocols=[], **SMALL_HYBRID)


def test_audit_lists_each_kind_of_error_in_a_sheet_first_with_its_cell_and_reason(sheet_model):
    table = sheet_model.audit(top=len(SHEET_ERRORS)).set_index(["head", "column"])
    assert set(table.index) == set(SHEET_ERRORS)
    for (order, column), (value, reason) in SHEET_ERRORS.items():
        row = table.loc[order, column]
        assert (row["tail"], row["row"]) == (value, int(order[1:]) + 2)
        assert reason in row["reason"]
    assert table["rival"].dropna().to_dict() == {
        ("O6", "city"): "Avonby",
        ("O11", "city"): "Garth",
        ("O7", "customer"): "C7",
    }


def test_audit_of_an_attribute_omits_other_columns_and_values_with_a_verdict(sheet_model):
    assert list_triples(sheet_model.audit("freight")) == [("O8", "freight", "45530.00")]
    verdicts = pd.DataFrame([["O8", "freight", "45530.00", "accepted"]], columns=[*ROLES, "verdict"])
    assert sheet_model.audit("freight", verdicts=verdicts).empty
