"""A custom model's settings come from its base class's file, from its schema, or from its constructor."""

import re
import shutil
from pathlib import Path

import pytest

import reasoner
from reasoner.config import composition
from reasoner.errors import ReasonerError
from reasoner.pipeline import steps
from reasoner.pipeline.train import compose_run_config, run_training
from reasoner.runs.directory import read_config, read_metrics

MODULE = """
from typing import Literal

import torch

from reasoner.config.models import ComplExConfig, EmbeddingConfig, HybridConfig
from reasoner.config.schema import PositiveCount, Schema
from reasoner.models.base import Model
from reasoner.models.embedding import EmbeddingModel
from reasoner.models.hybrid import Hybrid
from reasoner.models.kge.complex import ComplEx
from reasoner.models.kge.distmult import DistMult

class PlainHybrid(Hybrid): ...

class UnannotatedDistMult(DistMult):
    def __init__(self, sizes, config): ...

class ForwardingComplEx(ComplEx):
    def __init__(self, *args, **kwargs): ...

class ImageConfig(Schema):
    width: PositiveCount = 4

class ExtendedConfig(HybridConfig):
    image: ImageConfig = ImageConfig()
    hops: int = 5
    hidden: Literal[96, 192]

class ExtendedHybrid(Hybrid):
    config: ExtendedConfig

class DiagonalConfig(EmbeddingConfig):
    dim: PositiveCount = 6
    scale: float

class Diagonal(EmbeddingModel):
    def __init__(self, sizes, config: "DiagonalConfig"):
        super().__init__(sizes, config)
        self.relations = torch.nn.Parameter(torch.randn(2 * sizes.relations, self.dim))
        torch.nn.init.normal_(self.entities, std=config.scale)

    def match(self, source, relation, target):
        return (source * self.relations.index_select(0, relation) * target).sum(1)

    def match_all(self, source, relation, targets):
        return (source * self.relations.index_select(0, relation)) @ targets.T

class Plugin(Model):
    def __init__(self, sizes, dim=8, scale: float = 1, mode="add", extra=None, heads: PositiveCount = 2, act=abs): ...

class OpenPlugin(Model):
    def __init__(self, sizes, required, **settings): ...
"""


@pytest.fixture(autouse=True)
def write_custom_module(write_module):
    write_module("custom", MODULE)


def compose_model_settings(name, *overrides):
    settings = compose_run_config([f"model={name}", *(f"model.{override}" for override in overrides)])["model"]
    assert settings.pop("name") == name
    return settings


@pytest.mark.parametrize(
    ("class_name", "base_name", "overrides"),
    [
        ("PlainHybrid", "hybrid", ["paths.keep=3", "features=[a,b]", "embedding.lr=1"]),
        ("UnannotatedDistMult", "distmult", ["loss=bce"]),
        ("ForwardingComplEx", "complex", ["dim=4"]),
    ],
)
def test_a_subclass_inherits_the_defaults_and_the_schema_of_a_built_in_model(class_name, base_name, overrides):
    assert compose_model_settings(f"custom.{class_name}", *overrides) == compose_model_settings(base_name, *overrides)


def test_the_defaults_of_a_subclass_schema_take_precedence_over_the_file():
    expected = compose_model_settings("hybrid") | {"hops": 5, "image": {"width": 9}}
    assert compose_model_settings("custom.ExtendedHybrid", "image.width=9") == expected


def test_plugin_keywords_take_the_type_of_their_annotation_or_default():
    settings = compose_model_settings("custom.Plugin", "dim=1e2", "scale=0.5", "mode=1e5", "extra=[1,2]")
    assert repr(settings) == repr({"dim": 100, "scale": 0.5, "mode": "1e5", "extra": [1, 2], "heads": 2})
    assert compose_model_settings("custom.OpenPlugin", "required=a", "other=2") == {"required": "a", "other": 2}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model=custom.PlainHybrid model.paths.kepe=1", 'Did you mean "model.paths.keep"'),
        ("model=custom.ForwardingComplEx model.dim=3", "model.dim must be a multiple of 2, got 3"),
        ("model=custom.ExtendedHybrid model.image.width=0", "model.image.width must be greater than or equal to 1"),
        ("model=custom.ExtendedHybrid model.hidden=5", "model.hidden must be 96 or 192, got 5"),
        ("model=custom.Diagonal", "model=custom.Diagonal needs a value for model.scale"),
        ("model=custom.Plugin model.heads=0", "model.heads must be greater than or equal to 1"),
        ("model=custom.OpenPlugin", "needs a value for model.required"),
    ],
)
def test_an_invalid_setting_is_rejected_before_the_run_directory_is_created(overrides, message, monkeypatch):
    monkeypatch.setattr("reasoner.pipeline.train.create_run_directory", None)
    with pytest.raises(ReasonerError, match=re.escape(message)):
        run_training(overrides.split())


def test_an_embedding_model_trains_with_the_defaults_of_its_schema(ring_directory):
    model = reasoner.train(ring_directory, "custom.Diagonal", model__scale=0.1, model__epochs=1, test=False)
    assert (model.scorer.config.scale, model.scorer.config.n_negatives) == (0.1, 256)
    assert model.scorer.entities.shape == (30, 6)


def test_a_custom_model_resumes_without_repeating_a_required_setting(ring_directory, monkeypatch):
    def raise_interrupt(*arguments):
        raise KeyboardInterrupt

    overrides = ["model=custom.Diagonal", "model.scale=0.1", "model.epochs=1", f"data={ring_directory}", "test=false"]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(steps, "fit_system", raise_interrupt)
        run_training([*overrides, "out=run"])
    assert read_config(Path("run"))["model"]["dim"] == 6
    with pytest.raises(ReasonerError, match="name that class again"):
        run_training(["resume=run"])
    with pytest.raises(ReasonerError, match=r"started with model\.scale=0\.1"):
        run_training(["resume=run", "model=custom.Diagonal", "model.scale=0.2"])
    assert read_metrics(run_training(["resume=run", "model=custom.Diagonal", "model.epochs=1"]))["resumed"]


def test_a_model_file_without_a_schema_is_validated_by_its_class(tmp_path, monkeypatch):
    directory = shutil.copytree(composition.CONFIG_DIRECTORY, tmp_path / "configs")
    (directory / "model/plugin.yaml").write_text("{class: custom.Plugin, dim: 3, mode: mul}")
    monkeypatch.setattr(composition, "CONFIG_DIRECTORY", directory)
    monkeypatch.syspath_prepend(tmp_path)
    settings = compose_model_settings("plugin", "dim=5")
    assert (settings["dim"], settings["mode"], settings["heads"]) == (5, "mul", 2)
