"""Runs the commands and programs of the tutorials as written, on smaller samples, and checks the resulting runs."""

import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from reasoner import Reasoner, ReasonerError
from reasoner.cli import main
from reasoner.samples.drugs import generate_drug_sample
from reasoner.samples.staff import generate_staff_sample
from reasoner.samples.writer import write_new_files

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
SAMPLE_SCALE = 0.1
# For the tests that check only that the commands run.
MINIMAL_HYBRID_SETTINGS = [
    *("model.rounds=0", "model.epochs=1", "model.examples=64", "model.shortlist.entities=4", "protocols=relation"),
    *("model.paths.max_steps=2", "model.paths.rules=2", "model.paths.keep=1", "model.paths.keep_anchored=0"),
]


def read_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS_DIRECTORY / page).read_text(encoding="utf-8"), re.DOTALL)


def run_commands(script, working_directory, train_settings=()):
    """Run the `reasoner` commands of `script`, except `sample`: the caller writes the files."""
    commands = [shlex.split(line)[1:] for line in script.splitlines() if line.startswith("reasoner")]
    assert commands
    with chdir(working_directory):
        for arguments in commands:
            if arguments[0] != "sample":
                assert main([*arguments, *train_settings] if arguments[0] == "train" else arguments) == 0


def run_tutorial(page, working_directory, train_settings):
    run_commands("".join(read_code_blocks(page, "sh")), working_directory, train_settings)


def read_staff_sheet(path):
    return pd.read_excel(path, index_col="Employee", engine="openpyxl")


def get_triples(table):
    return list(table[["head", "relation", "tail"]].itertuples(index=False, name=None))


@pytest.fixture(scope="module")
def drug_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("drugs")
    write_new_files(generate_drug_sample(scale=SAMPLE_SCALE).files, directory)
    nodes_path = directory / "nodes.tsv"
    nodes = nodes_path.read_text().replace("Compound 61\t", "Compound 60\t").replace("Compound 62\t", "Médicament 药\t")
    nodes_path.write_text(nodes + "C99999\tNew compound\tCompound\n", encoding="utf-8")
    settings = ["model.paths.rules=20", "model.paths.walks=32", "model.shortlist.entities=32"]
    run_tutorial("one-relation.md", directory, settings)
    return directory


@pytest.fixture(scope="module")
def drug_model(drug_directory):
    return Reasoner.load(drug_directory / "run")


def test_a_target_run_learns_and_evaluates_only_its_target(drug_model):
    metrics = drug_model.metrics["test"]
    assert list(metrics["entity"]["by_relation"]) == ["CtD"]
    assert metrics["entity"]["mrr"] > 2 * metrics["popularity"]["entity"]["mrr"]
    rules = drug_model.export()["rules"]
    assert set(rules["relation_label"]) == {"treats"}
    assert "binds → is associated with⁻¹" in set(rules["path_label"][:3])
    assert set(drug_model.audit(top=0, paths=1)["relation"]) == {"CtD"}
    with pytest.raises(ReasonerError, match='only for its target, "treats"'):
        drug_model.predict("Compound 9", "binds")


def test_each_listed_compound_gets_three_labelled_diseases_with_paths(drug_directory):
    table = pd.read_excel(drug_directory / "candidates.xlsx", engine="openpyxl")
    assert table["head_label"].value_counts().to_dict() == {f"Compound {index}": 3 for index in range(50)}
    assert (table["tail_label"] == "Disease " + table["tail"].str[1:].astype(int).astype(str)).all()
    assert re.match(r"Compound \d+ –\w.*→ .* \(effect", table["paths"][0])


def test_listed_heads_and_tails_are_all_scored_regardless_of_the_candidate_list(drug_model):
    heads, tails = ["C00001", "Compound 2"], [f"D{index:05}" for index in range(30)]
    scored = drug_model.score([(head, "treats", tail) for head in heads for tail in tails]).query("not known")
    table = drug_model.complete(heads=heads, tails=[*tails, "Gene 1", "Disese 1"], top=0, paths=1)
    assert sorted(get_triples(table)) == sorted(get_triples(scored))
    assert all(text in " ".join(table.attrs["notes"]) for text in ('mean "Disease 1"', "wrong type (Gene 1)"))
    expected = scored.sort_values("probability").groupby("head").tail(2)
    assert set(get_triples(drug_model.complete(heads=heads, tails=tails, per_entity=2))) == set(get_triples(expected))
    assert sorted(drug_model.complete(tails=tails[:4], per_entity=1)["tail"]) == tails[:4]


def test_a_query_accepts_an_id_or_a_label_and_an_ambiguous_label_lists_its_ids(drug_model):
    pd.testing.assert_frame_equal(drug_model.predict("Compound 9", "treats"), drug_model.predict("C00009", "CtD"))
    with pytest.raises(ReasonerError, match="C00060, C00061"):
        drug_model.predict("Compound 60", "treats")


def test_added_facts_may_use_labels_and_a_new_entity_gets_its_type_from_the_node_file(drug_directory):
    model = Reasoner.load(drug_directory / "run", [("New compound", "binds", "Gene 1")])
    assert model.dataset.entities[-1] == "C99999"
    assert model.graph.type_set_ids[-1] == model.graph.type_set_ids[model.dataset.entities.index("C00001")]


def test_the_explain_option_of_predict_and_score_gives_the_paths_of_explain(drug_model, drug_directory, capsys):
    prediction = drug_model.predict("Compound 9", "treats", top=1, explain=True, paths=2)
    (triple,) = get_triples(prediction)
    expected = drug_model.explain(*triple, paths=2)["paths"][0]
    (drug_directory / "triples.csv").write_text(f"Nobody,treats,D00001\n{','.join(triple)}\n")
    arguments = ["score", str(drug_directory / "run"), str(drug_directory / "triples.csv"), "--explain", "--paths", "2"]
    capsys.readouterr()
    assert main([*arguments, "--format", "json"]) == 0
    error_row, scored_row = json.loads(capsys.readouterr().out)
    assert (error_row["paths"], len(expected)) == ([], 2)
    for paths in prediction["paths"][0], scored_row["paths"]:
        assert [path["facts"] for path in paths] == [path["facts"] for path in expected]
    assert main(arguments) == 0
    output = capsys.readouterr().out
    assert all(text in output for text in ('No entity "Nobody"', "Compound 9 [C00009]", *expected[0]["labels"][0]))


def test_non_ascii_names_are_preserved_in_the_c_locale(drug_directory):
    arguments = "predict", drug_directory / "run", "--head", "Médicament 药", "--relation", "treats", "--explain"
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "reasoner.cli", *arguments]
    process = subprocess.run(command, env=environment, capture_output=True, check=True)
    assert "Médicament 药 [C00062] –treats" in process.stdout.decode()


def test_a_record_table_is_never_added_as_triples(drug_model):
    records = pd.DataFrame({"Drug": ["C00001"], "Gene": "G00001", "Disease": "D00001", "Maker": "Acme"})
    with pytest.raises(ReasonerError, match=r"data\.key=Drug"):
        Reasoner(drug_model.run).add_facts(records)


@pytest.fixture(scope="module")
def staff_sample():
    return generate_staff_sample(scale=SAMPLE_SCALE)


@pytest.fixture(scope="module")
def staff_directory(tmp_path_factory, staff_sample):
    directory = tmp_path_factory.mktemp("staff")
    write_new_files(staff_sample.files, directory)
    updated = read_staff_sheet(directory / "staff.xlsx").drop(index=["E0100", "E0101"]).rename(columns=str.upper)
    updated.loc["Newcomer"] = [*staff_sample.ground_truth.loc["E0102"][:2], None]
    updated.to_excel(directory / "next-week.xlsx")
    (directory / "verdicts.csv").write_text(read_code_blocks("sheets.md", "csv")[0])
    settings = ["model.rounds=1", "model.epochs=2", "model.embedding.epochs=4", "protocols=relation"]
    run_tutorial("sheets.md", directory, settings)
    return directory


def test_blanks_are_filled_correctly_and_marked_and_other_cells_are_unchanged(staff_directory, staff_sample):
    before, after = (read_staff_sheet(staff_directory / name) for name in ("staff.xlsx", "filled.xlsx"))
    pd.testing.assert_frame_equal(after[before.columns].mask(before.isna()), before)
    filled = after[before["Office"].isna()]
    assert (filled["Office"] == staff_sample.ground_truth["Office"][filled.index]).mean() > 0.8
    marked = after.dropna(subset="Office inferred")
    pd.testing.assert_frame_equal(marked, filled.dropna(subset="Office"))
    assert (marked["Office inferred"] == marked["Office"]).all()
    assert marked["Office probability"].between(0.8, 1).all()
    assert marked["Office reason"].str.contains("→").all()
    office_cells = openpyxl.load_workbook(staff_directory / "filled.xlsx").active["D"]
    assert sum(bool(cell.fill.fill_type) for cell in office_cells) == len(marked)


def test_a_filled_sheet_reads_back_as_the_original_triples(staff_directory):
    model = Reasoner.load(staff_directory / "run")
    expected = model.graph.triples.to_array().tolist()
    assert model.replace_facts(staff_directory / "filled.xlsx").graph.triples.to_array().tolist() == expected


def test_audit_ranks_the_corrupted_departments_first(staff_directory, staff_sample):
    table = Reasoner.load(staff_directory / "run").audit("Department", top=5)
    assert set(staff_sample.corrupted_employees) <= set(table["head"])


def test_audit_of_replacement_triples_has_no_cell_locations(staff_directory):
    triples = [("E0001", "Office", "Osaka"), ("E0002", "Office", "Osaka")]
    table = Reasoner.load(staff_directory / "run", facts=triples).audit(paths=1)
    assert sorted(get_triples(table)) == triples
    assert "row" not in table


def test_a_replacement_sheet_adds_its_new_rows_and_removes_its_deleted_rows(staff_directory, staff_sample):
    truth = staff_sample.ground_truth
    expected_office = truth["Office"][truth["Department"] == truth["Department"]["E0102"]].mode()[0]
    assert read_staff_sheet(staff_directory / "filled-next-week.xlsx")["OFFICE"]["Newcomer"] == expected_office
    model = Reasoner.load(staff_directory / "run", facts=staff_directory / "next-week.xlsx")
    with pytest.raises(ReasonerError, match='No entity "E0100"'):
        model.predict("E0100", "Office")
    predictions = model.predict(relation="Office", tail=expected_office, top=0, include_known=True)
    assert set(model.dataset.entities) - set(predictions["head"]) == {"E0100", "E0101"}
    assert "E0100" not in model.complete(top=0, paths=1).to_json()


def test_a_rejected_value_is_never_filled_and_an_accepted_one_is_a_fact(staff_directory, tmp_path):
    filled = read_staff_sheet(staff_directory / "filled.xlsx")
    inferred = filled["Office inferred"].dropna()
    employees = list(inferred.index[:2])
    verdicts = pd.DataFrame({"head": employees, "relation": "Office", "tail": [inferred.iloc[0], "Turku"]})
    model = Reasoner.load(staff_directory / "run", facts=staff_directory / "filled.xlsx")
    model.complete(fill=tmp_path / "refilled.csv", verdicts=verdicts.assign(verdict=["rejected", "accepted"]))
    refilled = pd.read_csv(tmp_path / "refilled.csv", index_col="Employee", keep_default_na=False)
    assert refilled.loc[employees, ["Office", "Office inferred"]].to_numpy().tolist() == [["", ""], ["Turku", ""]]
    assert list(refilled) == list(filled)


def test_fill_replaces_no_file_and_requires_a_sheet(staff_directory, drug_model, tmp_path):
    model = Reasoner.load(staff_directory / "run")
    for name in "staff.xlsx", "filled.xlsx":
        with pytest.raises(ReasonerError, match="replaces no file"):
            model.complete(fill=staff_directory / name)
    with pytest.raises(ReasonerError, match=r"without data\.key"):
        drug_model.complete(fill=tmp_path / "filled.xlsx")


def test_the_graph_tutorial_runs_on_the_example_sample(tmp_path, capsys):
    with chdir(tmp_path):
        assert main(["sample", "example"]) == 0
    directory = tmp_path / "example"
    (directory / "new.csv").write_text(read_code_blocks("own-data.md", "csv")[0])
    run_tutorial("own-data.md", directory, MINIMAL_HYBRID_SETTINGS)
    output = capsys.readouterr().out
    assert "Ada Moreau –lives in→ Lyon" in output
    assert "Zed" in output
    assert (directory / "suggestions.xlsx").is_file()


def test_the_staff_sample_contains_the_rows_that_its_tutorial_shows(tmp_path):
    assert main(["sample", "staff", "--out", str(tmp_path)]) == 0
    table = read_staff_sheet(tmp_path / "staff.xlsx").fillna("")
    assert table.loc[["E0398", "E2530"]].to_numpy().tolist() == [
        ["Support East", "E0013", "Osaka"],
        ["Finance East", "E0055", ""],
    ]


@pytest.mark.parametrize("is_dangling_symlink", [False, True])
def test_sample_writes_nothing_if_one_of_its_files_exists(tmp_path, capsys, is_dangling_symlink):
    existing_path = tmp_path / "types.csv"
    if is_dangling_symlink:
        existing_path.symlink_to(tmp_path / "target.csv")
    else:
        existing_path.write_text("user data")
    assert main(["sample", "example", "--out", str(tmp_path)]) == 1
    assert "types.csv already exists" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [existing_path]
    assert is_dangling_symlink or existing_path.read_text() == "user data"


def test_sample_suggests_the_closest_name_and_creates_no_directory(tmp_path, capsys):
    with chdir(tmp_path):
        assert main(["sample", "staf"]) == 1
    assert 'Did you mean "staff"?' in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


@pytest.fixture
def run_extension(tmp_path, monkeypatch):
    """Return a function that saves one module of extending.md in `tmp_path`, and runs the commands that follow it."""
    page = (DOCS_DIRECTORY / "extending.md").read_text(encoding="utf-8")
    monkeypatch.setattr(sys, "path", list(sys.path))
    module_names = []

    def run_module_commands(name, train_settings):
        program, script = re.search(rf"`{name}\.py`:\s+```python\n(.*?)```\s+```sh\n(.*?)```", page, re.DOTALL).groups()
        (tmp_path / f"{name}.py").write_text(program)
        module_names.append(name)
        run_commands(script, tmp_path, train_settings)

    yield run_module_commands
    for name in module_names:
        sys.modules.pop(name, None)


def test_the_documented_embedding_model_learns_with_its_own_settings(run_extension, tmp_path):
    run_extension("my_embeddings", ["protocols=entity,popularity"])
    model = Reasoner.load(tmp_path / "runs/rescal", model_class="my_embeddings.Rescal")
    assert (model.scorer.config.dim, model.scorer.config.init_std) == (32, 0.1)
    assert model.metrics["test"]["entity"]["mrr"] > 3 * model.metrics["test"]["popularity"]["entity"]["mrr"]


def test_the_documented_feature_source_has_a_part_in_an_explanation(run_extension, capsys):
    run_extension("my_features", MINIMAL_HYBRID_SETTINGS)
    assert re.search(r"The score comes from: .*reciprocity [+-]\d", capsys.readouterr().out)
