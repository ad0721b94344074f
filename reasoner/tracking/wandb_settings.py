"""W&B's process-wide settings: its environment variables, its mode and its credentials."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

lazy import wandb

from reasoner.runs.directory import WANDB_DIRECTORY
from reasoner.runtime.environment import override_environment


def set_wandb_environment(run_directory: Path | None = None) -> AbstractContextManager[None]:
    """Disable W&B's error reporting, and keep its working files in `run_directory`. The user's variables prevail."""
    defaults = {"WANDB_ERROR_REPORTING": "false"}
    if run_directory is not None:
        directory = run_directory.resolve() / WANDB_DIRECTORY
        defaults |= {"WANDB_CACHE_DIR": str(directory / "cache"), "WANDB_DATA_DIR": str(directory / "data")}
    return override_environment({name: value for name, value in defaults.items() if name not in os.environ})


def can_log_online() -> bool:
    """Return whether wandb is in online mode and has credentials. It never prompts."""
    if wandb.run is not None:  # wandb.login does not check credentials while a run is active
        return not (wandb.run.offline or wandb.run.disabled)
    return wandb.setup().settings.mode in ("online", "shared", "run") and wandb.login(prompt=False, verify=False)


def should_force_offline(is_offline_requested: bool) -> bool:
    """Return whether to pass `mode="offline"`. Any other explicit mode would override the user's `wandb offline`."""
    return wandb.setup().settings.mode != "disabled" and (is_offline_requested or not can_log_online())
