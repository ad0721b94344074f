"""Lightning's checkpoints as safetensors and JSON, so that resuming a run unpickles nothing."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
from pytorch_lightning.plugins.io import CheckpointIO
from safetensors import SafetensorError, safe_open
from torch import Tensor

from reasoner.errors import ReasonerError
from reasoner.nn.state import copy_for_saving
from reasoner.runtime.distributed import broadcast_object, is_rank_zero
from reasoner.runtime.files import write_bytes

# Increase the version when a weight or a mined array is renamed. Files of another version are ignored.
CHECKPOINT_SUFFIX = ".v2.safetensors"
_TENSOR_KEY = "$tensor"


class SafetensorsCheckpointIO(CheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        tensors: dict[str, Tensor] = {}

        def encode_value(value: Any) -> Any:
            if not isinstance(value, Tensor):
                return value.tolist()
            tensors[name := str(len(tensors))] = copy_for_saving(value)
            return {_TENSOR_KEY: name}

        checkpoint.pop("hyper_parameters", None)  # the config has them
        state = json.dumps(checkpoint, default=encode_value)
        write_bytes(safetensors.torch.save(tensors, {"state": state}), Path(path))

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> dict[str, Any]:
        return broadcast_object(_read_checkpoint(Path(path)) if is_rank_zero() else {})

    def remove_checkpoint(self, path: Any) -> None:
        Path(path).unlink(missing_ok=True)


def _read_checkpoint(path: Path) -> dict[str, Any]:
    def decode_object(members: dict[str, Any]) -> Any:
        if _TENSOR_KEY in members:
            return file.get_tensor(members[_TENSOR_KEY]).clone()  # not a view of the file, which will be replaced
        return {int(key) if key.isdecimal() else key: value for key, value in members.items()}

    with translate_checkpoint_errors(path), safe_open(path, "pt") as file:
        return json.loads(file.metadata()["state"], object_hook=decode_object)


@contextmanager
def translate_checkpoint_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise ReasonerError(f"{path} is damaged ({error}). Delete that file, and resume again.") from error
