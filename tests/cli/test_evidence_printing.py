import pandas as pd

from reasoner.cli.options import OutputFormat
from reasoner.cli.printing import print_table


def build_path(relation, effect, group, weight=0.25):
    return {"facts": [["a", relation, "b"]], "effect": effect, "group": group, "weight": weight, "cases": None}


def print_row(capsys, **columns):
    row = {"head": "a", "relation": "r", "tail": "b", "score": 1.0, "probability": 0.5}
    table = pd.DataFrame([row | {"paths": [], "against": [], "observations": [], "parts": {}, "note": ""} | columns])
    table.attrs["notes"] = []
    print_table(table, OutputFormat.table)
    return capsys.readouterr().out.splitlines()


def test_paths_are_printed_by_group_and_followed_by_the_evidence_against(capsys):
    paths = [build_path("p", 3, 1), build_path("q", 2, 2), build_path("s", 1, 1), build_path("t", 0.01, None)]
    assert print_row(capsys, paths=paths, against=[build_path("u", -2, None, weight=0)], mirror=True) == [
        "a –r→ b    probability 0.500, score 1.00 (mirrors a known fact)",
        "  Path 1: effect +3.00, weight 0.25",
        "    a –p→ b",
        "    Shares a fact with it: effect +1.00, weight 0.25",
        "      a –s→ b",
        "  Path 2: effect +2.00, weight 0.25",
        "    a –q→ b",
        "  Against: effect -2.00",
        "    a –u→ b",
    ]


def test_an_audited_attribute_shows_its_reason_and_location_but_no_score(capsys):
    lines = print_row(capsys, reason="outlier", table=None, row=12.0, column="price", score=float("nan"))
    assert lines == ["a –r→ b", "  Reason: outlier", "  Location: row 12, column price"]
