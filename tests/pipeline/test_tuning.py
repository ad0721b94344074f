import json

import pytest
import yaml

from reasoner.config.composition import compose_config, list_group_options
from reasoner.errors import ReasonerError
from reasoner.pipeline.search import read_search
from reasoner.pipeline.train import run_training
from reasoner.pipeline.tuning import tune
from reasoner.resources import CONFIG_DIRECTORY
from reasoner.runs.directory import read_metrics


@pytest.fixture
def run_search(fast_overrides, tmp_path):
    def tune_file(content, *overrides, **options):
        (tmp_path / "search.yaml").write_text(yaml.safe_dump(content))
        return tune(tmp_path / "search.yaml", [*fast_overrides, f"out={tmp_path / 'out'}", *overrides], **options)

    return tune_file


def read_trials(directory):
    """Return each finished trial's learning rate and metrics."""
    trials = sorted(directory.glob("out/trial-*"))
    return [(yaml.safe_load((path / "config.yaml").read_text())["model"]["lr"], read_metrics(path)) for path in trials]


def test_a_resumed_grid_tries_each_point_once_and_selects_on_validation(run_search, tmp_path, capsys):
    grid = {"sampler": "grid", "space": {"model.lr": [0.001, 0.1, 0.5, 1e30]}}
    run_search(grid, trials=2)
    best = run_search(grid)
    assert capsys.readouterr().out == ""
    trials = read_trials(tmp_path)
    assert sorted(rate for rate, _ in trials) == [0.001, 0.1, 0.5]  # the last diverges
    assert all(metrics["test"] == {} for _, metrics in trials)
    assert best.figure == max(metrics["valid"]["entity"]["mrr"] for _, metrics in trials)
    assert json.loads((tmp_path / "out/best.json").read_text())["figure"] == best.figure

    best_run = run_training([*best.command.split()[2:], f"out={tmp_path / 'best_run'}"])
    assert read_metrics(best_run)["valid"]["entity"]["mrr"] == best.figure


def test_resumed_tpe_samples_new_points_from_the_range(run_search, tmp_path):
    tpe = {"space": {"model.lr": {"low": 0.01, "high": 0.5, "log": True}}}
    run_search(tpe, trials=1)
    run_search(tpe, trials=3)
    rates = [rate for rate, _ in read_trials(tmp_path)]
    assert len(set(rates)) == len(rates) == 3
    assert all(0.01 <= rate <= 0.5 for rate in rates)
    with pytest.raises(ReasonerError, match="other settings"):
        run_search(tpe, "seed=1")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"space": {"model.penalti": [1]}}, 'Did you mean "model.penalty"'),
        ({"spaec": {}}, 'Did you mean "space"'),
        ({"sampler": "gird", "space": {"model.lr": [1]}}, "sampler must be 'grid' or 'tpe', got 'gird'"),
        ({"trials": 0, "space": {"model.lr": [1]}}, "trials must be greater than or equal to 1"),
        ({"trials": True, "space": {"model.lr": [1]}}, "trials must be an integer"),
        ({"space": {"model.lr": [0.1, -1]}}, "model.lr must be greater than 0"),
        ({"sampler": "grid", "space": {"model.lr": {"low": 1, "high": 2}}}, "needs a list"),
    ],
)
def test_an_invalid_search_is_rejected_before_any_trial(run_search, tmp_path, content, message):
    with pytest.raises(ReasonerError, match=message):
        run_search(content)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", list_group_options("tune"))
def test_every_value_of_a_built_in_search_is_a_valid_setting(name):
    search = read_search(name)
    for key, value in search.iterate_values():
        assert compose_config(search.settings | {key: value})["model"][key.removeprefix("model.")] == value


def test_the_wandb_sweep_passes_valid_overrides_to_train():
    sweep = yaml.safe_load((CONFIG_DIRECTORY / "sweep.yaml").read_text())
    assert sweep["command"][-1] == "${args_no_hyphens}"
    point = {key: options.get("values", [options.get("value")])[0] for key, options in sweep["parameters"].items()}
    config = compose_config([f"{key}={value}" for key, value in point.items()])
    assert (config["logger"]["name"], config["test"]) == ("wandb", False)
