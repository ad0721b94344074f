"""A model's output is read as facts only where a verdict accepts it."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from reasoner import Reasoner
from reasoner.errors import ReasonerError
from reasoner.graph.loading import load_dataset

RUN_DIRECTORY = Path(__file__).parents[1] / "runs" / "format1"
ROLES = ["head", "relation", "tail"]
VERDICTS = ["accepted"] * 5 + ["rejected"] * 5 + [""] * 90


@pytest.fixture
def model(tmp_path):
    return Reasoner.load(shutil.copytree(RUN_DIRECTORY / "complex", tmp_path / "run"))


def count_facts(source):
    return len(load_dataset(source, valid=0, test=0).train)


def count_added_facts(model, source):
    previous_count = model.graph.triple_count
    return model.add_facts(source).graph.triple_count - previous_count


@pytest.mark.parametrize("columns", [None, [*ROLES, "probability"], ROLES])
def test_only_accepted_suggestions_are_added(model, tmp_path, columns):
    model.complete(out=tmp_path / "suggestions.csv")
    suggestions = pd.read_csv(tmp_path / "suggestions.csv", usecols=columns)
    suggestions.assign(verdict=VERDICTS).to_csv(path := tmp_path / "reviewed.csv", index=False)
    assert len(model.score(path)) == 100
    assert len(model.complete(verdicts=path).merge(suggestions[:10], on=ROLES)) == 0
    assert count_added_facts(model, path) == 5
    assert model.score(path)["known"].tolist() == [True] * 5 + [False] * 95


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".txt", ".xlsx", ".parquet"])
def test_suggestions_without_verdicts_are_rejected_as_facts(model, tmp_path, suffix):
    model.complete(top=5, out=(path := tmp_path / f"suggestions{suffix}"))
    assert len(model.score(path)) == 5
    for read in model.add_facts, model.replace_facts, load_dataset:
        with pytest.raises(ReasonerError, match=r"predictions, not facts.*verdict"):
            read(path)


def test_other_outputs_are_rejected_as_facts(model, tmp_path):
    head, relation, tail = model.complete(top=1).loc[0, ROLES]
    for output in model.predict(head, relation), model.audit(top=3), model.score([(head, relation, tail)]):
        output.to_csv(path := tmp_path / "output.tsv", sep="\t", index=False)
        for source in output, path:
            with pytest.raises(ReasonerError, match="predictions, not facts"):
                model.add_facts(source)


def test_suggestions_with_only_blank_verdicts_add_nothing(model):
    with pytest.raises(ReasonerError, match=r"no facts.*accepted"):
        model.add_facts(model.complete(top=5).assign(verdict=""))


def test_later_verdict_overrides_an_earlier_one():
    rows = [("a", "r", "b", "accepted"), ("a", "r", "c", "Accepted"), ("a", "r", "b", "rejected"), ("a", "r", "c", "")]
    assert load_dataset(pd.DataFrame(rows, columns=[*ROLES, "verdict"]), valid=0, test=0).entities == ["a", "c"]


@pytest.mark.parametrize("columns", [["probability"], ["score"], ["score", "probability", "note"]])
def test_facts_with_their_own_scores_are_read_completely(columns):
    facts = pd.DataFrame({"head": ["a", "b"], "relation": "r", "tail": "c"} | dict.fromkeys(columns, 0.5))
    assert count_facts(facts) == 2


def test_merged_output_gives_the_known_facts(model, tmp_path):
    model.complete(top=5, merged=(path := tmp_path / "merged.csv"))
    assert count_facts(path) == count_facts(pd.read_csv(path).assign(verdict="")) == model.graph.triple_count


def test_utf8_names_in_tsv_output_are_read_back(model, tmp_path):
    facts = [(name, model.dataset.relations[0], "NF-κB") for name in ("TNF-α", "IL-1β", "IFN-γ")]
    model.replace_facts(facts).complete(top=1, merged=(path := tmp_path / "merged.tsv"))
    assert set(load_dataset(path, valid=0, test=0).entities) == {"TNF-α", "IL-1β", "IFN-γ", "NF-κB"}
