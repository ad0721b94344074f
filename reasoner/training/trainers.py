"""Validates the `trainer.*` settings, and builds Lightning's Trainer for a stage."""

import inspect
import logging
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment, TorchElasticEnvironment
from pytorch_lightning.strategies import DDPStrategy
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from reasoner.errors import ReasonerError, format_suggestion
from reasoner.runtime import distributed
from reasoner.runtime.environment import override_environment
from reasoner.runtime.logs import is_under_torchrun
from reasoner.training.checkpoints import SafetensorsCheckpointIO
from reasoner.training.clipping import GradientClipping
from reasoner.training.system import Stage

_DEFAULT_OPTIONS = {
    "accelerator": "cpu",
    "devices": 1,
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
    "enable_progress_bar": False,
    "enable_checkpointing": False,
    "use_distributed_sampler": False,
    "logger": False,
}
_RESERVED_OPTIONS = {
    "callbacks",
    "logger",
    "default_root_dir",
    "plugins",
    "enable_checkpointing",
    "use_distributed_sampler",
}
# The supported values of trainer.precision. The CPU kernels and the path features need float32 weights, and the
# gradients of float16 need a loss scaler, which Lightning lacks on a CPU.
_USES_BFLOAT16 = {"32": False, "32-true": False, "bf16": True, "bf16-mixed": True}


def build_trainer(stage: Stage, callbacks: list[Callback], options: Mapping[str, Any]) -> Trainer:
    """Return a Trainer on all processes of the run. `options` override the stage's epochs and validation interval."""
    stage_options = {"max_epochs": stage.epochs, "check_val_every_n_epoch": stage.check_every}
    arguments = {**_DEFAULT_OPTIONS, **stage_options, **options}
    if stage.valid is None:
        arguments["limit_val_batches"] = 0
    callbacks, plugins = [*callbacks], list[Any]([SafetensorsCheckpointIO()])
    threshold, algorithm = arguments.pop("gradient_clip_val", None), arguments.pop("gradient_clip_algorithm", None)
    if threshold is not None and threshold > 0:
        callbacks.append(GradientClipping(threshold, algorithm))
    if distributed.get_world_size() > 1:
        local_world_size = int(os.environ["LOCAL_WORLD_SIZE"])
        if not _is_device_id_list(arguments["devices"]):
            arguments["devices"] = local_world_size
        # A stage may train only a part of its model.
        strategy = DDPStrategy(cluster_environment=TorchElasticEnvironment(), find_unused_parameters=True)
        arguments |= {"num_nodes": distributed.get_world_size() // local_world_size, "strategy": strategy}
    else:
        arguments.pop("strategy", None)
        plugins.append(LightningEnvironment())  # or Lightning would detect a cluster: SLURM, LSF or MPI
    return Trainer(**arguments, callbacks=callbacks, plugins=plugins)


def resolve_bfloat16(options: Mapping[str, Any]) -> bool | None:
    """Return whether `trainer.precision` selects bfloat16, or None if it is not set. Reject an unsupported value."""
    if (precision := options.get("precision")) is None:
        return None
    if str(precision) not in _USES_BFLOAT16:
        raise ReasonerError(f"trainer.precision={precision} is not supported. Use 32-true or bf16-mixed.")
    return _USES_BFLOAT16[str(precision)]


def _is_device_id_list(devices: Any) -> bool:
    """Return whether Lightning reads `devices` as ids, such as [2, 3] or "2,3", and not as a count."""
    return isinstance(devices, list) or "," in str(devices)


def validate_trainer_options(options: Mapping[str, Any]) -> int:
    """Return the number of local devices that the `trainer.*` settings select. Reject invalid settings."""
    allowed = inspect.signature(Trainer).parameters.keys() - _RESERVED_OPTIONS
    for key in options:
        if key in _RESERVED_OPTIONS:
            raise ReasonerError(f"trainer.{key} is set by the run, and cannot be overridden. See logger= and out=.")
        if key not in allowed:
            raise ReasonerError(f'No setting "trainer.{key}" in Lightning\'s Trainer.{format_suggestion(key, allowed)}')
    if not str(options.get("strategy", "auto")).startswith(("auto", "ddp")):
        raise ReasonerError(f"trainer.strategy={options['strategy']}: expected auto or ddp; multi-device runs use DDP.")
    if options.get("num_nodes", 1) != 1 and not is_under_torchrun():
        raise ReasonerError("trainer.num_nodes: a multi-node run must be started with torchrun on each node.")
    resolve_bfloat16(options)
    try:
        with suppress_lightning_output():
            trainer = Trainer(
                **{**_DEFAULT_OPTIONS, **options, "strategy": "auto", "plugins": [LightningEnvironment()]}
            )
    except (MisconfigurationException, TypeError, ValueError, RuntimeError) as error:
        settings = " ".join(f"trainer.{key}={value}" for key, value in options.items())
        raise ReasonerError(f"{settings}: {' '.join(str(error).split())}") from error
    if is_under_torchrun() and _is_device_id_list(devices := options.get("devices")):
        process_count = int(os.environ["LOCAL_WORLD_SIZE"])
        if trainer.num_devices != process_count:
            raise ReasonerError(
                f"trainer.devices={devices}: expected {process_count} device ids, one for each process that torchrun "
                f"started on this machine, got {trainer.num_devices}."
            )
    return trainer.num_devices


def disable_slurm_detection() -> AbstractContextManager[None]:
    """In a SLURM job, `Trainer.fit` loads any hpc_ckpt_*.ckpt of the working directory, whatever its plugins are."""
    return override_environment({"SLURM_NTASKS": None})


@contextmanager
def suppress_lightning_output() -> Iterator[None]:
    """Hide Lightning's warnings, and its log messages below the error level."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
