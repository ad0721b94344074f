"""W&B's mode, sweep config and resumption, with a temporary HOME and a mock server on loopback."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import wandb
import yaml
from wandb_records import parse_items, read_history, read_records

from reasoner import ReasonerError
from reasoner.pipeline import steps
from reasoner.pipeline.train import run_training
from reasoner.resources import CONFIG_DIRECTORY
from reasoner.training import callbacks

API_KEY = "0" * 40
RUN_DIRECTORY = Path("run")
TRAIN_SCRIPT = Path(__file__).parents[2] / "train.py"


class MockHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.request_bodies.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        body = json.dumps({"data": {"viewer": {"id": "1", "entity": "team", "username": "user"}}}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    wandb.teardown()
    with ThreadingHTTPServer(("127.0.0.1", 0), MockHandler) as mock:
        mock.request_bodies = []
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        for name in [name for name in os.environ if name.startswith(("WANDB_", "NETRC", "XDG_"))]:
            monkeypatch.delenv(name)
        (tmp_path / "home").mkdir()
        monkeypatch.setenv("HOME", str(tmp_path / "home"))
        monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{mock.server_port}")
        monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
        monkeypatch.chdir(tmp_path)
        yield mock
        wandb.teardown()
        mock.shutdown()


@pytest.fixture
def overrides(fast_overrides):
    return [*fast_overrides, "data=ring", "logger=wandb", "out=run", "test=false", "protocols=entity"]


def run_wandb(*arguments):
    subprocess.run([sys.executable, "-m", "wandb", *arguments], check=True, capture_output=True, timeout=120)


def get_effective_mode(overrides, monkeypatch):
    """Return the mode that `wandb.init` would run in, without starting a run."""
    modes = []

    def record_mode(mode=None, **options):
        modes.append(mode or wandb.setup().settings.mode)
        raise wandb.Error("Stopped by the test.")

    monkeypatch.setattr(wandb, "init", record_mode)
    with pytest.raises(ReasonerError, match="Stopped by the test"):
        run_training(overrides)
    return modes[0]


def read_logged_config():
    updates = [run.config for run in read_records(RUN_DIRECTORY, "run")] + read_records(RUN_DIRECTORY, "config")
    return {key: value for update in updates for key, value in parse_items(update.update).items()}


def test_a_run_without_credentials_logs_offline_and_prints_the_sync_command(fast_overrides, server, tmp_path):
    command = [sys.executable, TRAIN_SCRIPT, *fast_overrides, "logger=wandb", "out=run"]
    process = subprocess.run(command, capture_output=True, text=True, input="")
    assert process.returncode == 0, process.stderr
    (path,) = tmp_path.glob("run/wandb/offline-run-*/*.wandb")
    assert f"wandb sync {path.parent}" in process.stderr
    assert all(key in path.read_bytes() for key in (b"protocols", b"valid/mrr", b"test/entity/mrr"))
    assert server.request_bodies == []


def test_a_run_is_online_after_wandb_login_also_with_a_key_that_only_wandb_finds(overrides, monkeypatch):
    run_wandb("login", "--no-verify", API_KEY)
    assert get_effective_mode(overrides, monkeypatch) == "online"
    wandb.teardown()  # discards the cached key
    netrc = Path.home() / ".netrc"
    netrc.rename(netrc.with_name("_netrc"))  # wandb reads both names
    assert get_effective_mode(overrides, monkeypatch) == "online"


@pytest.mark.parametrize("mode", ["offline", "disabled"])
def test_wandb_offline_and_disabled_are_respected(overrides, server, monkeypatch, mode):
    run_wandb(mode)
    monkeypatch.setenv("WANDB_API_KEY", API_KEY)
    with monkeypatch.context() as patch:
        assert get_effective_mode(overrides, patch) == mode
    run_training([*overrides, "test=true", "logger.artifact=true"])
    wandb.teardown()
    assert server.request_bodies == []


def test_the_built_in_sweep_replaces_no_config_section():
    parameters = yaml.safe_load((CONFIG_DIRECTORY / "sweep.yaml").read_text())["parameters"]
    assert not {"model", "data", "logger"} & parameters.keys()


def test_a_sweep_parameter_named_like_a_section_loses_no_setting(overrides, monkeypatch):
    Path("sweep.yaml").write_text(yaml.safe_dump({"model": {"value": "complex"}, "model.lr": {"value": 0.25}}))
    monkeypatch.setenv("WANDB_SWEEP_PARAM_PATH", str(Path("sweep.yaml").resolve()))
    run_training([*overrides, "model.lr=0.25"])
    config = read_logged_config()
    assert [config.get(key) for key in ("model", "model.lr", "model.dim")] == ["complex", 0.25, 8]


def test_resume_continues_the_wandb_run_and_logs_each_epoch_once(overrides, monkeypatch):
    def raise_interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(callbacks, "CHECKPOINT_SECONDS", 0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(steps, "save_model", raise_interrupt)
        run_training(overrides)
    run_training(["resume=run"])
    assert len({run.run_id for run in read_records(RUN_DIRECTORY, "run")}) == 1
    assert [row["epoch"] for row in read_history(RUN_DIRECTORY) if "epoch" in row] == [1, 2, 3, 4]


def test_the_config_and_the_artifact_show_input_paths_as_given(overrides, tmp_path):
    Path("staff.csv").write_text("id,team,city\n" + "".join(f"p{i},t{i % 3},c{i % 4}\n" for i in range(40)))
    run_training([*overrides, "data=staff.csv", "data.key=id", "logger.artifact=true"])
    assert read_logged_config()["data"]["source"] == "staff.csv"
    (artifact,) = (artifact for artifact in read_records(RUN_DIRECTORY, "artifact") if artifact.type == "model")
    contents = {entry.path: Path(entry.local_path).read_bytes() for entry in artifact.manifest.contents}
    assert yaml.safe_load(contents["config.yaml"])["data"]["source"] == "staff.csv"
    assert [name for name, content in contents.items() if bytes(tmp_path) in content] == []


def test_training_does_not_finish_the_wandb_run_of_its_caller(overrides):
    with wandb.init(mode="offline") as caller_run:
        run_training(overrides)
        assert wandb.run is caller_run
