"""The checks of `audit` that need no model."""

import numpy as np
import pandas as pd
import pytest

from reasoner.graph.csr import Graph
from reasoner.graph.triples import Triples
from reasoner.inference.audit.date_order import find_reversed_dates
from reasoner.inference.audit.outliers import compute_outlier_doubts, find_outliers
from reasoner.inference.audit.spelling import find_misspellings

VALUE_COUNT = 2000
DISTRIBUTIONS = {
    "uniform": lambda rng: rng.uniform(10, 90, VALUE_COUNT),
    "normal": lambda rng: rng.normal(170, 10, VALUE_COUNT),
    "lognormal": lambda rng: rng.lognormal(3, 0.7, VALUE_COUNT),
    "counts": lambda rng: rng.poisson(2, VALUE_COUNT) + 1.0,
}


def build_cells(is_date, **columns):
    table = pd.DataFrame(columns).rename_axis(index="head").reset_index()
    return table.melt("head", var_name="relation").assign(tail="", is_date=is_date, is_fact=False)


def find_misspelt_tails(tails):
    """Return the intended name of each flagged tail of one relation, in which every tail has its own head."""
    tail, labels = pd.factorize(np.array(tails, object))
    triples = Triples(len(labels) + np.arange(len(tail)), 0 * tail, tail)
    labels = np.append(labels, [f"row {index}" for index in range(len(tail))])
    findings = find_misspellings(Graph.from_triples(triples, len(labels), 1), labels, triples)
    return dict(zip(labels[tail[findings.row]], labels[findings.alternative], strict=True))


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_a_shifted_decimal_point_and_a_wrong_sign_are_the_only_outliers(name):
    values = DISTRIBUTIONS[name](np.random.default_rng(0))
    values[:2] = np.median(values) * np.array([100, -1])
    doubt = compute_outlier_doubts(values, is_date=False)
    assert doubt[:2].min() > 4
    assert doubt[2:].max() < 2


def test_constant_columns_and_rare_negative_values_near_zero_are_not_outliers():
    rng = np.random.default_rng(0)
    flags, temperatures = 1.0 * (rng.random(VALUE_COUNT) < 0.02), rng.normal(14, 5, VALUE_COUNT)
    assert (temperatures < 0).any()
    assert len(find_outliers(build_cells(False, flag=flags, temperature=temperatures))) == 0


def test_an_invalid_number_is_reported_and_a_blank_marker_is_not():
    cells = build_cells(False, price=[np.nan, np.nan, *range(50)]).assign(tail=["12..5", "-", *map(str, range(50))])
    findings = find_outliers(cells)
    assert (findings.row.tolist(), findings.reason.tolist()) == ([0], ["It is not a valid number."])


def test_the_date_that_breaks_the_usual_order_is_reported():
    ordered = 2000.0 + np.arange(100) % 20
    shipped, paid, birthday = ordered + 1, ordered + 2, np.random.default_rng(0).uniform(2000, 2020, 100)
    ordered[7] = 2015
    cells = build_cells(True, ordered=ordered, shipped=shipped, paid=paid, birthday=birthday)
    findings = find_reversed_dates(cells)
    assert cells.loc[findings.row, ["head", "relation"]].to_numpy().tolist() == [[7, "ordered"]] * 2
    assert "shipped (2008-01-01) is before ordered (2015-01-01), unlike in 99 of 100 cases." in findings.reason


def test_rare_variants_of_a_common_name_are_misspellings():
    common = ["Garth", "Avonby", "Dunmow", "Saint Albans"] * 20
    expected = {"Gatrh": "Garth", "avonby": "Avonby", "Sant Alban": "Saint Albans"}
    assert find_misspelt_tails([*common, *expected, "Gatrh", "Ely", "Dunbar"]) == expected


@pytest.mark.parametrize("template", ["C{:03}", "{}.50", "2020-01-{:02}"])
def test_serial_codes_amounts_and_dates_are_not_misspellings(template):
    assert find_misspelt_tails([template.format(index) for index in [*range(1, 20)] * 10 + [21]]) == {}
