"""Control characters in names are escaped for a terminal, and exact in piped TSV and JSON."""

import json
import sys

import pytest

from reasoner import Reasoner, ReasonerError
from reasoner.cli import main

CONTROL_CHARACTERS = "\x1b\x07\x9b\u202e\u2066"
RELATION, ENTITY = f"rel{CONTROL_CHARACTERS}[2J", f"name{CONTROL_CHARACTERS}[31m"


@pytest.fixture
def data_path(tmp_path):
    names = [ENTITY, *(f"p{index}" for index in range(29))]
    rows = [
        f"{names[index]}\t{relation}\t{names[(index + offset) % 30]}\n"
        for index in range(30)
        for relation, offset in [(RELATION, 1), ("previous", -1), ("plus2", 2)]
    ]
    (tmp_path / "facts.tsv").write_text("head\trelation\ttail\n" + "".join(rows), encoding="utf-8")
    return str(tmp_path / "facts.tsv")


def assert_escaped(text):
    assert not set(text) & set(CONTROL_CHARACTERS)
    assert "\\u202e" in text


@pytest.mark.parametrize("options", [[], ["--format", "tsv"], ["--format", "json"], ["--facts"]])
def test_inspect_escapes_names_on_a_terminal(data_path, capsys, monkeypatch, options):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert main(["inspect", data_path, *options]) == 0
    assert_escaped("".join(capsys.readouterr()))


def test_json_on_a_terminal_parses_to_the_exact_names(data_path, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    main(["inspect", data_path, "--facts", "--format", "json"])
    assert RELATION in {row["relation"] for row in json.loads(capsys.readouterr().out)}


def test_piped_tsv_preserves_names(data_path, capsys):
    main(["inspect", data_path, "--facts"])
    assert f"{ENTITY}\t{RELATION}\tp0" in capsys.readouterr().out.split("\n")


def test_training_predictions_and_errors_escape_names(data_path, tmp_path, capsys):
    run = str(tmp_path / "run")
    settings = ["model=complex", "model.dim=8", "model.epochs=1", f"target={RELATION}"]
    assert main(["train", f"data={data_path}", f"out={run}", *settings]) == 0
    for stream in capsys.readouterr():
        assert_escaped(stream)
    assert main(["explain", run, ENTITY, RELATION, "p3"]) == 0
    assert_escaped(capsys.readouterr().out)
    with pytest.raises(ReasonerError, match="Did you mean") as raised:
        Reasoner.load(run).predict(ENTITY[:-1], "plus2")
    assert_escaped(str(raised.value))


@pytest.mark.parametrize("arguments", [["evaluate", "run", ENTITY], ["evaluate", f"--{ENTITY}"], [ENTITY]])
def test_a_usage_error_escapes_the_argument(arguments, capsys):
    assert main(arguments) == 2
    assert_escaped(capsys.readouterr().err)
