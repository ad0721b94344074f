import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
import yaml

from reasoner.config.composition import compose_config, list_group_options, read_group_option
from reasoner.config.run import ProtocolName
from reasoner.config.values import iterate_leaves
from reasoner.errors import ReasonerError
from reasoner.evaluation.protocols import PROTOCOLS
from reasoner.models.registry import find_model_class
from reasoner.models.settings import get_config_schema

ROOT = Path(__file__).parents[2]
FORMAT_1_CONFIGS = sorted((ROOT / "tests/runs/format1").glob("*/config.yaml"))


def get_setting(config, key):
    return dict(iterate_leaves("", config))[key]


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("model.dim", "1e2", 100),
        ("model.lr", "1", 1.0),
        ("model.counts", "false", False),
        ("model.paths.keep", "4", 4),
        ("model.output", "linear", "linear"),
        ("model.epochs", "3", 3),
        ("model.epochs", "null", None),
        ("model.embedding.lr", "1e-3", 0.001),
        ("model.features", "[a,b]", ["a", "b"]),
        ("model.features", "no, 1e5", ["no", "1e5"]),
        ("model.features", "[]", []),
        ("model.features", "null", None),
        ("logger.project", "1e5", "1e5"),
        ("target", "null", []),
        ("target", "1,b", ["1", "b"]),
        ("data.sheet", "007", "007"),
        ("data.blanks", "?,n/a,-", ["?", "n/a", "-"]),
        ("data.columns", "no,1e5,null", "no,1e5,null"),
        ("data.columns", "[no, 1e5, null]", ["no", "1e5", "null"]),
        ("protocols", "entity", ["entity"]),
        ("trainer.devices", "[2,3]", [2, 3]),
        ("trainer.devices", "2,3", "2,3"),
        ("trainer.limit_val_batches", "1", 1),
        ("trainer.limit_val_batches", "1.0", 1.0),
        ("trainer.deterministic", "true", True),
        ("trainer.precision", "bf16-mixed", "bf16-mixed"),
    ],
)
def test_text_is_converted_to_the_type_in_the_schema(key, text, expected):
    assert repr(get_setting(compose_config(["logger=wandb", f"{key}={text}"]), key)) == repr(expected)


def test_a_mapping_gives_the_same_config_as_a_command_line():
    mapping = {
        "model": {"name": "attconvbilstm", "features": ("a", "b"), "dim": np.int64(4)},
        "out": Path("x"),
        "steps.a": 5,
        "trainer.devices": range(2, 4),
        "data.sheet": 3,
        "target": 7,
    }
    arguments = ["model.features=a,b", "model=attconvbilstm", "model.dim=4", "out=x", "steps={a: 5}"]
    assert compose_config(mapping) == compose_config([*arguments, "trainer.devices=[2,3]", "data.sheet=3", "target=7"])


@pytest.mark.parametrize("path", ["a,b/données 三国.csv", "null", "1e5", "${x}/a=b [1].tsv", os.fsdecode(b"\xff.csv")])
def test_a_data_path_is_kept_as_written(path):
    assert compose_config([f"data={path}"])["data"]["source"] == path


def test_an_experiment_selects_its_model_and_the_command_line_takes_precedence():
    model = compose_config(["model.dim=5", "experiment=transe_paper"])["model"]
    assert (model["name"], model["dim"], model["optimizer"]) == ("transe", 5, "sgd")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model=hybird", 'Did you mean "hybrid"'),
        ("modle=hybrid", 'Did you mean "model"'),
        ("model.dmi=3", 'No setting "model.dmi" for model=hybrid. Did you mean "model.dim"'),
        ("dim=3", 'Did you mean "model.dim"'),
        ("traner.max_epochs=3", 'Did you mean "trainer.max_epochs"'),
        ("model.paths.kepe=3", 'Did you mean "model.paths.keep"'),
        ("data.zzz=3", "Choose from: data.source, data.columns"),
        ("logger.project=a", 'No setting "logger.project" for logger=csv'),
        ("model.class=os.system", 'No setting "model.class"'),
        ("model.schema=os.system", 'No setting "model.schema"'),
        ("model=convkb model.guide.dim=3", 'No setting "model.guide.dim"'),  # in the schema, but ConvKB sets it
        ("experiment=papr", 'Did you mean "paper"'),
        ("logger=wanbd", 'Did you mean "wandb"'),
        ("protocols=entity,relaton", "got 'relaton'. Did you mean \"relation\""),
        ("model.output=mpl", "model.output must be 'mlp' or 'linear', got 'mpl'"),
        ("model.paths=3", "model.paths is a section"),
        ("steps=3", "steps is a section"),
        ("model.dim=big", "model.dim must be an integer, got 'big'"),
        ("model.dim=1.5", "model.dim must be an integer, got 1.5"),
        ("model.dim=true", "model.dim must be an integer, got True"),
        ("model.dim=null", "model.dim must be an integer, got null"),
        ("model.dim=0", "model.dim must be greater than or equal to 1, got 0"),
        ("model.embedding.dim=7", "model.embedding.dim must be a multiple of 2, got 7"),
        ("model.lr=.nan", "model.lr must be a finite number"),
        ("model.bce=-1", "model.bce must be greater than or equal to 0, got -1"),
        ("model.counts=1", "model.counts must be a boolean, got 1"),
        ("model.epochs=[1,2]", "model.epochs must be an integer, got [1, 2]"),
        ("budget=soon", "budget must be a number, got 'soon'"),
        ("budget=0", "budget must be greater than 0, got 0"),
        ("steps.a=null", "steps.a must be an integer, got null"),
        ("seed=-1", "seed must be greater than or equal to 0"),
        ("seed=4294967296", "seed must be less than 4294967296"),
        ("data.missing=1", "data.missing must be less than 1"),
        ("trainer.devices=1.5", "trainer.devices must be a device count or a list of device ids"),
        ("trainer.max_steps=.inf", "trainer.max_steps must be a finite number"),
        ("data=", "data.source must be a benchmark name or a path, or a list of paths, got ''"),
        ("hybrid", "Write key=value"),
    ],
)
def test_an_invalid_override_is_reported_in_one_line(overrides, message):
    with pytest.raises(ReasonerError, match=re.escape(message)) as raised:
        compose_config(overrides.split())
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("name", list_group_options("experiment"))
def test_every_built_in_experiment_composes(name):
    assert compose_config([f"experiment={name}"])["experiment"] == name


@pytest.mark.parametrize("name", list_group_options("model"))
def test_a_model_file_names_the_schema_of_its_class(name):
    schema_path = read_group_option("model", name).schema_path
    assert pkgutil.resolve_name(schema_path) is get_config_schema(find_model_class(name))


def test_the_schema_lists_every_protocol():
    assert get_args(ProtocolName.__value__) == tuple(PROTOCOLS) == tuple(compose_config()["protocols"])


@pytest.mark.parametrize("path", FORMAT_1_CONFIGS, ids=lambda path: path.parent.name)
def test_every_setting_of_a_format_1_run_is_valid_and_unchanged(path):
    saved = yaml.safe_load(path.read_bytes())
    saved.pop("given_paths", None)
    composed = dict(iterate_leaves("", compose_config(saved)))
    assert all(composed[key] == value for key, value in iterate_leaves("", saved))


def run_train_script(arguments, directory):
    """Return the process, its messages, and the top-level packages that it imported."""
    command = [sys.executable, "-X", "importtime", ROOT / "train.py", *arguments]
    process = subprocess.run(command, capture_output=True, text=True, cwd=directory)
    lines = process.stderr.splitlines()
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines if line.startswith("import time:")}
    return process, [line for line in lines if not line.startswith("import time:")], packages


@pytest.mark.parametrize(
    ("override", "suggestion"),
    [("sede=1", "seed"), ("model=complx", "complex"), ("model.loss=softmx", "softmax"), ("data=kinshp", "kinship")],
)
def test_a_misspelling_ends_the_command_in_one_line_before_torch_is_imported(override, suggestion, tmp_path):
    process, (message,), packages = run_train_script(["model=complex", override], tmp_path)
    assert process.returncode == 1
    assert f'Did you mean "{suggestion}"?' in message
    assert "omegaconf" in packages and "torch" not in packages
    assert not list(tmp_path.iterdir())


def test_help_lists_the_settings_without_importing_heavy_packages(tmp_path):
    process, _, packages = run_train_script(["--help"], tmp_path)
    assert process.returncode == 0
    assert "seed: 0" in process.stdout and "transe_paper" in process.stdout
    assert not packages & {"torch", "pandas", "numba"}
