import io
import json
import subprocess
import sys

import pandas as pd
import pyoxigraph
import pytest
import yaml
from typer.main import get_command

from reasoner import Reasoner, ReasonerError
from reasoner.cli import BROKEN_PIPE_STATUS, app, main
from reasoner.io.columns import ROLES
from reasoner.pipeline.results import format_results_table
from reasoner.resources import DATA_DIRECTORY

MARKUP_NAME = "[bold]=Ada[/] :smile: " + "long" * 30


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    """A run on the example graph, from a file without a header whose last column is the relation."""
    directory = tmp_path_factory.mktemp("commands")
    table = pd.read_csv(DATA_DIRECTORY / "example" / "facts.csv").replace("Ada Moreau", MARKUP_NAME)
    table[["head", "tail", "relation"]].to_csv(directory / "facts.csv", header=False, index=False)
    settings = ["model=attconvbilstm", "model.dim=8", "model.epochs=2", "data.columns=head,tail,relation"]
    assert main(["train", f"data={directory / 'facts.csv'}", f"out={directory / 'run'}", *settings]) == 0
    return directory / "run"


@pytest.fixture
def run_command(capsys):
    """A function that runs a command, asserts that it succeeds, and returns its `out` and `err`."""

    def capture_output(*arguments):
        capsys.readouterr()
        assert main(list(map(str, arguments))) == 0
        return capsys.readouterr()

    return capture_output


def test_help_imports_no_slow_library():
    code = "import sys; from reasoner.cli import main; main(['--help']); print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "predict" in words
    assert not {"torch", "pandas", "numba", "numpy", "rich"} & set(words)


def test_every_command_has_quiet_and_every_command_on_a_run_has_model_class():
    for name, command in get_command(app).commands.items():
        parameters = {parameter.name for parameter in command.params}
        assert "quiet" in parameters, name
        assert ("model_class" in parameters) == bool({"run", "runs"} & parameters), name


def test_train_help_lists_the_settings_and_the_models(run_command):
    text = run_command("train", "--help").out
    assert all(word in text for word in ("--quiet", "seed:", "attconvbilstm"))


@pytest.mark.parametrize("command", ["predict", "report"])
def test_a_process_imports_no_lightning_and_adds_nothing_to_stderr_at_exit(
    command, run_directory, run_command, tmp_path
):
    options = {
        "predict": ["--head", MARKUP_NAME, "--relation", "lives in"],
        "report": ["--max-queries=5", f"--out={tmp_path}/run.html"],
    }
    arguments = [command, run_directory, *options[command], "--quiet"]
    expected = run_command(*arguments)
    code = "import sys; sys.modules['pytorch_lightning'] = None; from reasoner.cli import run_cli; run_cli()"
    process = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert (process.returncode, process.stdout, process.stderr) == (0, expected.out, expected.err)


def test_every_format_has_the_rows_of_the_python_call(run_directory, run_command):
    expected = Reasoner.load(run_directory).predict(MARKUP_NAME, "lives in", top=3)
    assert len(expected) == 3
    arguments = "predict", run_directory, "--head", MARKUP_NAME, "--relation", "lives in", "--top", 3
    assert json.loads(run_command(*arguments, "--format", "json").out) == expected.to_dict("records")
    tsv_text = run_command(*arguments, "--format", "tsv").out
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(tsv_text), sep="\t"), expected)
    lines = run_command(*arguments).out.splitlines()[1:]
    assert all(MARKUP_NAME in line and tail in line for line, tail in zip(lines, expected["tail"], strict=True))


def test_explain_prints_the_triples_and_the_rule_statistics_of_a_path(run_directory, run_command):
    arguments = "explain", run_directory, MARKUP_NAME, "lives in", "Lyon"
    (row,) = json.loads(run_command(*arguments, "--format", "json").out)
    text, best_path = run_command(*arguments).out, row["paths"][0]
    assert sum(path["weight"] for path in row["paths"]) == pytest.approx(1, abs=1e-3)
    assert f"right in {best_path['right']:,} of {best_path['cases']:,} case" in text
    assert best_path["facts"]
    assert all(f"{head} –{relation}→ {tail}" in text for head, relation, tail in best_path["facts"])


def test_added_facts_and_queries_may_have_the_column_order_of_the_training_file(run_directory, run_command, tmp_path):
    (tmp_path / "new.csv").write_text("Zed,Silk House,works in\n")
    (tmp_path / "queries.csv").write_text("Zed,?,lives in\nZedd,?,lives in\n")
    options = "--queries", tmp_path / "queries.csv", "--add-facts", tmp_path / "new.csv", "--top", 1
    prediction, error_row = json.loads(run_command("predict", run_directory, *options, "--format", "json").out)
    assert [prediction[key] for key in ("query", *ROLES)] == [0, "Zed", "lives in", "Lyon"]
    assert (error_row["query"], error_row["score"]) == (1, None)
    assert 'Did you mean "Zed"' in error_row["error"]


def test_complete_writes_the_probabilities_that_score_gives(run_directory, run_command, tmp_path):
    path = tmp_path / "new.csv"
    assert (
        run_command("complete", run_directory, "--relation", "uses", "--min-probability", 0.1, "--out", path).out == ""
    )
    suggestions = pd.read_csv(path)
    scored = pd.DataFrame(json.loads(run_command("score", run_directory, path, "--format", "json").out))
    assert set(suggestions["relation"]) == {"uses"}
    assert suggestions["probability"].min() >= 0.1
    assert scored["probability"].tolist() == pytest.approx(suggestions["probability"], abs=1e-4)


def test_audit_prints_the_facts_of_the_python_call_in_order(run_directory, run_command):
    expected = Reasoner.load(run_directory).audit("lives in", top=4)
    lines = run_command("audit", run_directory, "--relation", "lives in", "--top", 4).out.splitlines()
    triples = [line.partition("    probability")[0] for line in lines if "probability" in line]
    assert len(triples) == 4
    assert triples == [f"{head} –{relation}→ {tail}" for head, relation, tail in expected[ROLES].to_numpy()]


def test_added_nodes_precede_added_facts_which_may_use_their_labels(run_directory, run_command, tmp_path):
    (tmp_path / "nodes.csv").write_text("id,label\nz1,Zed\n")
    (tmp_path / "new.csv").write_text("Zed,Silk House,works in\n")
    options = "--add-facts", tmp_path / "new.csv", "--add-nodes", tmp_path / "nodes.csv", "--top", 1, "--format", "json"
    (row,) = json.loads(run_command("predict", run_directory, "--head", "z1", "--relation", "lives in", *options).out)
    assert (row["head_label"], row["tail"]) == ("Zed", "Lyon")
    model = Reasoner.load(run_directory, tmp_path / "new.csv", add_nodes=tmp_path / "nodes.csv")
    assert model.predict("z1", "lives in", top=1).to_dict("records") == [row]


def test_a_higher_missing_rate_raises_the_probabilities_and_changes_no_file(run_directory, run_command):
    saved_calibration = (run_directory / "calibration.json").read_bytes()
    arguments = "complete", run_directory, "--relation", "uses", "--paths", 1, "--top", 20, "--format", "json"
    low, high = (run_command(*arguments, "--missing", rate) for rate in (0, 0.5))
    low_sum, high_sum = (sum(row["probability"] for row in json.loads(output.out)) for output in (low, high))
    assert high_sum > 2 * low_sum
    assert "Missing rate: 50.0%" in high.err
    assert (run_directory / "calibration.json").read_bytes() == saved_calibration


@pytest.mark.parametrize("rate", ["1", "-0.1", "nan", "20%", "Auto", ""])
def test_an_invalid_missing_rate_is_a_usage_error(rate, capsys):
    assert main(["complete", "run", f"--missing={rate}"]) == 2
    assert f'expected auto or a fraction in [0, 1), such as 0.05, got "{rate}"' in capsys.readouterr().err


@pytest.mark.parametrize(("rate", "message"), [("20%", 'float or "auto" or None'), (1.0, r"\[0, 1\)")])
def test_load_rejects_an_invalid_missing_rate(run_directory, rate, message):
    with pytest.raises(ReasonerError, match=f"missing.*{message}"):
        Reasoner.load(run_directory, missing=rate)


def test_verdicts_give_a_fact_one_probability_in_every_command(run_directory, run_command, tmp_path):
    model = Reasoner.load(run_directory)
    suggestions = model.complete("uses", top=11, paths=1)
    suggestions[ROLES][:10].assign(verdict="rejected").to_csv(tmp_path / "verdicts.csv", index=False)
    suggestions[ROLES][10:].to_csv(tmp_path / "fact.csv", index=False)
    head, relation, tail = fact = suggestions[ROLES].iloc[10].tolist()
    probabilities = []
    for command, *arguments in [
        ("complete", "--relation", relation, "--paths", 1),
        ("predict", "--head", head, "--relation", relation, "--top", 0),
        ("score", tmp_path / "fact.csv"),
        ("explain", head, relation, tail),
    ]:
        options = "--verdicts", tmp_path / "verdicts.csv", "--format", "json"
        rows = json.loads(run_command(command, run_directory, *arguments, *options).out)
        probabilities += [row["probability"] for row in rows if [row[role] for role in ROLES] == fact]
    assert probabilities == pytest.approx([probabilities[0]] * 4, abs=1e-4)
    assert probabilities[0] < 0.9 * suggestions["probability"][10]

    model.explain(*fact, verdicts=tmp_path / "verdicts.csv")  # applies to this call only
    assert model.explain(*fact)["probability"][0] == pytest.approx(suggestions["probability"][10], abs=1e-4)


def test_evaluate_reproduces_the_saved_metrics(run_directory, run_command):
    expected = json.loads((run_directory / "metrics.json").read_text())["test"]["entity"]["mrr"]
    metrics = json.loads(run_command("evaluate", run_directory, "--format", "json").out)
    assert metrics["test"]["entity"]["mrr"] == pytest.approx(expected)


def test_export_writes_the_rules(run_directory, run_command, tmp_path):
    assert run_command("export", run_directory, "--out", tmp_path / "export").out == ""
    assert "lives in" in set(pd.read_csv(tmp_path / "export" / "rules.tsv", sep="\t")["relation"])


def test_complete_and_export_write_the_same_turtle_for_accepted_suggestions(run_directory, run_command, tmp_path):
    search, base = (
        ["complete", run_directory, "--relation", "uses", "--top", 3, "--min-probability", 0],
        "--base-iri=http://example.org/",
    )
    suggestions = pd.read_csv(io.StringIO(run_command(*search, "--format", "tsv").out), sep="\t")[ROLES]
    run_command(*search, base, "--out", tmp_path / "suggested.ttl")
    verdicts = pd.concat([suggestions, pd.DataFrame([["Lyon", "uses", "Lyon"]], columns=ROLES)])
    verdicts.assign(verdict=["accepted"] * 3 + ["rejected"]).to_csv(tmp_path / "verdicts.csv", index=False)
    run_command("export", run_directory, "--verdicts", tmp_path / "verdicts.csv", base, "--out", tmp_path / "ok.ttl")
    assert (tmp_path / "ok.ttl").read_text() == (tmp_path / "suggested.ttl").read_text()
    assert len(list(pyoxigraph.parse(path=tmp_path / "ok.ttl"))) == 3


def test_a_graph_format_gets_only_probable_facts_by_default(run_directory, tmp_path):
    model = Reasoner.load(run_directory)
    unfiltered = model.complete("uses", paths=1)
    expected = unfiltered[unfiltered["probability"] >= 0.8]
    assert len(expected) < len(unfiltered)
    table = model.complete("uses", paths=1, out=tmp_path / "new.nt")
    assert table[ROLES].to_numpy().tolist() == expected[ROLES].to_numpy().tolist()
    assert len((tmp_path / "new.nt").read_text().splitlines()) == len(expected)


def test_export_accepted_keeps_an_unknown_name_and_never_replaces_the_verdicts(run_directory, tmp_path):
    (path := tmp_path / "verdicts.csv").write_text("head,relation,tail,verdict\nZed,lives in,Lyon,accepted\n")
    model = Reasoner.load(run_directory)
    table = model.export_accepted(path)
    assert table["head"].tolist() == ["Zed"]
    assert 'No entity "Zed"' in table.attrs["notes"][0]
    with pytest.raises(ReasonerError, match="is an input"):
        model.export_accepted(path, out=path)


def test_inspect_prints_a_schema_that_it_reads_back(run_command, tmp_path):
    (directory := tmp_path / "tables").mkdir()
    (directory / "teams.csv").write_text("team_id,city\n" + "".join(f"t{i},c{i % 3}\n" for i in range(9)))
    (directory / "people.csv").write_text("person_id,team_id\n" + "".join(f"p{i},t{i % 9}\n" for i in range(40)))
    schema = run_command("inspect", directory, "--schema").out
    assert yaml.safe_load(schema)["tables"]["people"]["foreign_keys"][0]["table"] == "teams"
    assert run_command("inspect", directory).out.endswith(schema)
    assert json.loads(run_command("inspect", directory, "--format", "json").out)["schema"] == schema
    (tmp_path / "schema.yaml").write_text(schema)
    assert run_command("inspect", directory, f"data.schema={tmp_path / 'schema.yaml'}", "--schema").out == schema


def test_inspect_counts_the_skipped_rows_and_prints_the_facts(run_command, tmp_path):
    (path := tmp_path / "facts.csv").write_text("head,relation,tail\n=a,r,007\n=a,r,007\nc,r\n")
    assert run_command("inspect", path, "--facts").out == "=a\tr\t007\n"
    summary = run_command("inspect", path).out
    assert all(text in summary for text in ("1 duplicate", "1 incomplete row (line 4)"))


def test_train_prints_only_the_results_to_stdout_and_quiet_empties_stderr(fast_overrides, run_command, tmp_path):
    quiet_output = run_command("train", "--quiet", *fast_overrides, f"out={tmp_path / 'quiet'}")
    output = run_command("train", *fast_overrides, f"out={tmp_path / 'run'}")
    assert output.out == format_results_table(Reasoner.load(tmp_path / "run").metrics) + "\n"
    assert "Saved the run" in output.err
    assert quiet_output == (output.out, "")


@pytest.mark.parametrize("command", ["train", "inspect"])
def test_quiet_reports_skipped_input_rows(command, ring_directory, fast_overrides, run_command, tmp_path):
    with (ring_directory / "train.txt").open("a") as file:
        file.write("p0\tplus1\t\n")
    arguments = [*fast_overrides, f"out={tmp_path / 'run'}"] if command == "train" else [ring_directory, "--facts"]
    (line,) = run_command(command, *arguments, "--quiet").err.splitlines()
    assert "set aside 1" in line


def test_a_quiet_resume_repeats_no_note_of_the_reader(run_directory, run_command):
    note = json.loads((run_directory / "names.json").read_text())["notes"][0]
    assert note in run_command("train", f"resume={run_directory}").err
    assert run_command("train", f"resume={run_directory}", "--quiet").err == ""


def test_quiet_omits_info_lines_and_keeps_warnings_and_results(run_directory, run_command, tmp_path):
    (tmp_path / "new.csv").write_text("Zed,Silk House,works in\n")
    options = "--max-queries", 3, "--add-facts", tmp_path / "new.csv", "--out", tmp_path / "out.csv", "--format", "tsv"
    quiet_output = run_command("complete", run_directory, *options, "--quiet")
    output = run_command("complete", run_directory, *options)
    assert quiet_output.out == output.out != ""
    assert "raise --max-queries" in quiet_output.err
    for info_text in "Added 1 new fact", "Wrote ":
        assert info_text in output.err
        assert info_text not in quiet_output.err


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("predict nowhere --head a --tail b", "no such run directory"),
        ("predict RUN --head Lyonn --tail France", 'Did you mean "Lyon"'),
        ("predict RUN --head Lyonn --tail France --quiet", 'Did you mean "Lyon"'),
        ("predict RUN --head Lyon --tail France --model-class absent_module.Model", "cannot import absent_module"),
        ("score RUN absent.csv", "no such file"),
        ("complete RUN --out RUN/config.yaml/new.csv", "cannot write"),
        ("complete RUN --merged RUN/../facts.csv", "is an input"),
        ("complete RUN --annotate", "need out"),
        ("complete RUN --annotate --out RUN/../new.csv", "annotate applies only to"),
        ("export RUN --annotate --out RUN/../export", "Add --verdicts"),
        ("predict RUN --head Lyon --tail France --add-nodes absent.csv", "no such file"),
        ("inspect kinship --schema --facts", "only YAML"),
        ("inspect kinship --schema --quiet", "needs related tables"),
        ("export RUN --out RUN/../accepted.ttl", "add --verdicts"),
        ("complete RUN --fill RUN/../filled", "no sheet to fill"),
        ("inspect absent.csv", "absent.csv"),
        ("train --quiet model.dmi=3", "model.dmi"),
        ("tune nothing", "nothing"),
    ],
)
def test_a_user_error_prints_one_line_and_exits_with_status_1(run_directory, capsys, command_line, message):
    assert main([word.replace("RUN", str(run_directory)) for word in command_line.split()]) == 1
    stdout, stderr = capsys.readouterr()
    assert (stdout, stderr.count("\n")) == ("", 1)
    assert message in stderr


def test_a_closed_pipe_prints_no_traceback():
    command = [sys.executable, "-m", "reasoner.cli", "inspect", "kinship", "--facts", "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline().count("\t") == 2
        process.stdout.close()
        assert process.stderr.read() == ""
    assert process.returncode in (1, BROKEN_PIPE_STATUS)  # Typer exits with 1 if it catches the error first
