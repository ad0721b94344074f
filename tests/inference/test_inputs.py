import pandas as pd
import pytest
from inference_helpers import list_triples

from reasoner.io.columns import ROLES
from reasoner.io.verdicts import write_verdicts


@pytest.mark.parametrize("method_name", ["complete", "audit"])
def test_triples_with_a_verdict_are_replaced_by_the_next_rows(model, tmp_path, method_name):
    method, path = getattr(model, method_name), tmp_path / "verdicts.tsv"
    triples = list_triples(method("lives in", top=5))
    reviewed = pd.DataFrame([*triples[:2], ("Unknown person", "lives in", "Lyon")], columns=ROLES)
    write_verdicts(path, reviewed.assign(verdict=["accepted", "rejected", "rejected"]))
    table = method("lives in", top=3, verdicts=path)
    assert len(table) == 3
    assert not set(list_triples(table)) & set(triples[:2])
    if method_name == "audit":  # verdicts on suggestions also reorder the others
        assert list_triples(table) == triples[2:]
    assert '1 verdict did not apply. The first: No entity "Unknown person"' in " ".join(table.attrs["notes"])
