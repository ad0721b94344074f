"""A setting or a graph with which training cannot succeed is reported by name."""

import pytest

from reasoner.errors import ReasonerError
from reasoner.pipeline.train import run_training


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["model.dim=10000000000"], r"GB of memory.*model\.dim"),
        (["model=attconvbilstm", "model.hidden=100000000"], "GB of memory"),
        (["model=transe", "model.negatives=uniform", "model.n_negatives=10000000000"], r"model\.n_negatives"),
        (["model.lr=1e30"], "learning rate"),
    ],
)
def test_an_infeasible_setting_is_named(fast_overrides, overrides, message):
    with pytest.raises(ReasonerError, match=message):
        run_training([*fast_overrides, *overrides])


def test_too_many_relations_are_rejected():
    with pytest.raises(ReasonerError, match="limit of 10,000 relations"):
        run_training(["data.columns=[head,relation,tail]"], [("a", f"r{index}", "b") for index in range(10_001)])
