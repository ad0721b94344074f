import shutil

import pandas as pd
import pytest
from inference_helpers import SAVED_RUNS, assert_consistent_probabilities

from reasoner import Reasoner, ReasonerError, train
from reasoner.inference.calibration.model import CALIBRATION_FILE


def test_every_method_gives_a_triple_the_same_probability(model):
    assert_consistent_probabilities(model)


def test_every_method_of_an_embedding_model_gives_a_triple_the_same_probability():
    assert_consistent_probabilities(Reasoner.load(SAVED_RUNS / "complex"))


def test_a_second_answer_of_a_functional_relation_is_improbable(model, known_triples):
    residents = sorted({head for head, relation, _ in known_triples if relation == "lives in"})
    table = model.score([(person, "lives in", city) for person in residents for city in ("Lyon", "Lille")])
    assert table["probability"][~table["known"]].max() < 0.02
    assert model.predict("Ada Moreau", "lives in", top=1)["probability"][0] > 0.2


def test_an_output_replaces_neither_an_input_nor_a_run_file(model, example_directory):
    for path in example_directory / "facts.csv", example_directory / "types.csv", model.folder / "metrics.json":
        content = path.read_bytes()
        with pytest.raises(ReasonerError, match="Choose another name"):
            model.complete(out=path)
        assert path.read_bytes() == content


def test_a_moved_run_gives_the_same_table_without_its_input_files(model, example_directory, tmp_path):
    expected = model.complete("lives in", top=30)
    run_directory = shutil.copytree(model.folder, tmp_path / "moved")
    moved_parent = example_directory.parent.rename(tmp_path / "original")
    try:
        actual = Reasoner.load(run_directory).complete("lives in", top=30)
    finally:
        moved_parent.rename(example_directory.parent)
    assert len(actual) == 30
    pd.testing.assert_frame_equal(actual, expected)


def test_a_missing_calibration_is_fitted_again_with_a_note(model, tmp_path):
    run_directory = shutil.copytree(model.folder, tmp_path / "run")
    (run_directory / CALIBRATION_FILE).unlink()
    actual, expected = (each.complete("lives in", top=30) for each in (Reasoner.load(run_directory), model))
    assert actual["probability"].tolist() == pytest.approx(expected["probability"], abs=1e-3)
    assert "fitted again" in actual.attrs["notes"][0]


def test_four_triples_train_and_give_a_calibration_warning(tmp_path):
    triples = [("a", "likes", "b"), ("b", "likes", "c"), ("c", "knows", "a"), ("a", "likes", "c")]
    model = train(triples, out=tmp_path / "run", model__dim=4, model__epochs=1)
    table = model.complete()
    assert len(table)
    assert table["probability"].between(0, 1).all()
    assert "rough" in table.attrs["notes"][0]


@pytest.mark.parametrize(
    ("method_name", "arguments", "message"),
    [
        ("predict", {"head": "Ada Moreau"}, "Give two of head, relation and tail"),
        ("predict", {"head": "Ada Moreau", "relation": "uses", "tail": "C"}, "Give two of head, relation and tail"),
        ("predict", {"head": "Ada Moreau", "relation": "uses", "top": -1}, "top must be a non-negative .* got -1"),
        ("predict", {"head": "Ada Moreau", "relation": "uses", "at": 2020}, "have no dates"),
        ("predict", {"head": "Ada Moreau", "relation": "uses", "when": True}, "when needs the head, the relation and"),
        ("predict", {"head": "Ada Moreau", "relation": "uses", "tail": "C", "when": True}, "cannot predict when"),
        ("complete", {"relation": "lives at"}, 'No relation "lives at". Did you mean "lives in"'),
        ("complete", {"min_probability": 80}, r"min_probability must be in \[0, 1\], got 80"),
        ("complete", {"merged": "graph.json"}, r"graph\.json: .*\.csv"),
        ("complete", {"heads": ["Nobody"]}, 'names no entity of the graph. No entity "Nobody"'),
        ("replace_facts", {"source": [("Ada Moreau", "mentors", "Amir Chen")]}, "no relation that this run knows"),
    ],
)
def test_an_invalid_call_names_its_cause(model, method_name, arguments, message):
    with pytest.raises(ReasonerError, match=message):
        getattr(model, method_name)(**arguments)
