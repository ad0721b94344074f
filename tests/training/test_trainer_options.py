"""The `trainer.*` settings: the learning rate schedule, precision, gradient clipping and device ids."""

from collections import defaultdict

import numpy as np
import pytest
import torch
from pytorch_lightning.accelerators import CUDAAccelerator
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.overrides import TorchFunctionMode

from reasoner import ReasonerError, train
from reasoner.config.composition import compose_config, list_group_options
from reasoner.evaluation.scorer import TripleScorer
from reasoner.runtime import distributed
from reasoner.training.system import Stage, System
from reasoner.training.trainers import build_trainer, validate_trainer_options

TINY_SETTINGS = {
    "convkb": {"model.guide.epochs": 1},
    "tskgc": {"model.guide.epochs": 1},
    "hybrid": {"model.rounds": 1, "model.embedding.dim": 8, "model.embedding.epochs": 1},
    "minerva": {"model.batches": 4},
}


@pytest.fixture
def train_tiny(tmp_path):
    """Return a function that trains a model for one epoch on 120 dated triples."""
    rows = [
        f"p{point},plus{offset},p{(point + offset) % 30},{1990 + point},{1992 + point}\n"
        for point in range(30)
        for offset in (1, 2, 3, 5)
    ]
    (data := tmp_path / "facts.csv").write_text("head,relation,tail,start,end\n" + "".join(rows))

    def train_model(name, **settings):
        defaults = {"model.dim": 8, "model.epochs": 1, "test": False, **TINY_SETTINGS.get(name, {})}
        output_directory = tmp_path / f"run{len(list(tmp_path.iterdir()))}"
        overrides = {key.replace("__", "."): value for key, value in settings.items()}
        train(data, name, out=output_directory, **defaults | overrides)
        return output_directory

    return train_model


@pytest.fixture
def observe_steps():
    """Return a function that registers a callback for the end of every optimizer step."""
    handles = []
    yield lambda callback: handles.append(register_optimizer_step_post_hook(lambda optimizer, *_: callback(optimizer)))
    for handle in handles:
        handle.remove()


def get_dense_gradients(optimizer):
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    return torch.cat([parameter.grad.to_dense().flatten() for parameter in parameters if parameter.grad is not None])


class DtypeRecorder(TorchFunctionMode):
    """Records the dtypes that torch functions return."""

    def __init__(self):
        super().__init__()
        self.dtypes = set()

    def __torch_function__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        if isinstance(result, torch.Tensor):
            self.dtypes.add(result.dtype)
        return result


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {"trainer.max_epochs": 3}) for name in ("complex", "pra", "minerva")),
        ("hybrid", {"trainer.max_epochs": 2, "model.embedding.epochs": 3, "model.epochs": 3}),
        *(
            (name, {"model.epochs": 2, f"trainer.{key}": value})
            for name in ("complex", "minerva")
            for key, value in {"max_steps": 5, "limit_train_batches": 2, "accumulate_grad_batches": 3}.items()
        ),
    ],
)
def test_the_learning_rate_decays_linearly_over_the_steps_of_the_trainer(train_tiny, observe_steps, name, settings):
    learning_rates = defaultdict(list)
    observe_steps(lambda optimizer: learning_rates[optimizer].append(optimizer.param_groups[0]["lr"]))
    train_tiny(name, **settings)
    assert learning_rates
    for rates in learning_rates.values():
        # The hybrid's embedding keeps its optimizer for a second stage of the same length.
        restarts = [index for index, rate in enumerate(rates) if index and rate == rates[0]]
        for stage_rates in np.split(rates, restarts):
            assert len(stage_rates) > 1
            assert stage_rates == pytest.approx(rates[0] * (1 - np.arange(len(stage_rates)) / len(stage_rates)))


@pytest.mark.parametrize("precision", [64, "64-true", "bf16-true", "16-true", 16, "16-mixed", "transformer-engine"])
def test_an_unsupported_precision_is_rejected_before_training(train_tiny, capsys, precision):
    with pytest.raises(ReasonerError, match=rf"^trainer\.precision={precision} is not supported\. Use 32-true or bf16"):
        train_tiny("pra", trainer__precision=precision)
    assert "Mining" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("precision", "hardware_has_bfloat16", "expected"),
    [
        (None, True, True),
        (None, False, False),
        (32, True, False),
        ("32-true", True, False),
        ("bf16-mixed", False, True),
    ],
)
def test_an_explicit_precision_overrides_the_hardware(
    train_tiny, monkeypatch, precision, hardware_has_bfloat16, expected
):
    monkeypatch.setattr("reasoner.nn.precision._has_cpu_bfloat16", lambda: hardware_has_bfloat16)
    with DtypeRecorder() as recorder:
        train_tiny("complex", trainer__precision=precision)
    assert (torch.bfloat16 in recorder.dtypes) == expected


def test_mixed_precision_gives_the_same_weights_on_any_number_of_threads(train_tiny, monkeypatch):
    weights = []
    for thread_count in "1", "2":
        monkeypatch.setenv("OMP_NUM_THREADS", thread_count)
        weights.append((train_tiny("minerva", trainer__precision="bf16-mixed") / "weights.safetensors").read_bytes())
    assert weights[0] == weights[1]


@pytest.mark.parametrize("name", list_group_options("model"))
def test_every_model_clips_its_gradient_norm_in_mixed_precision(train_tiny, observe_steps, name):
    norms = []
    observe_steps(lambda optimizer: norms.append(get_dense_gradients(optimizer).norm().item()))
    train_tiny(name, trainer__precision="bf16-mixed", trainer__gradient_clip_val=1e-3, trainer__max_steps=3)
    assert max(norms) == pytest.approx(1e-3, rel=1e-2)


@pytest.mark.parametrize(("algorithm", "order"), [("norm", 2), ("value", torch.inf)])
def test_accumulated_sparse_gradients_are_clipped(train_tiny, observe_steps, algorithm, order):
    norms = []
    observe_steps(lambda optimizer: norms.append(get_dense_gradients(optimizer).norm(order).item()))
    clipping = {"trainer.gradient_clip_val": 1e-3, "trainer.gradient_clip_algorithm": algorithm}
    train_tiny("transe", model__optimizer="sgd", trainer__accumulate_grad_batches=2, **clipping)
    assert norms
    assert norms == pytest.approx([1e-3] * len(norms), rel=1e-3)


def test_gradients_below_the_clipping_threshold_are_unchanged(train_tiny):
    runs = train_tiny("complex"), train_tiny("complex", trainer__gradient_clip_val=1e6)
    assert len({(run / "weights.safetensors").read_bytes() for run in runs}) == 1


@pytest.mark.parametrize("name", list_group_options("model"))
def test_training_moves_no_float64_tensor_to_the_device(train_tiny, monkeypatch, name):
    """MPS has no float64. Tensors reach the device in a batch, through a `tensor` method, or with the system itself."""
    dtypes, systems = set(), set()

    def record_dtypes(value):
        if isinstance(value, torch.Tensor):
            dtypes.add(value.dtype)
        elif isinstance(value, list | tuple) or hasattr(value, "__dataclass_fields__"):
            for item in value if isinstance(value, list | tuple) else vars(value).values():
                record_dtypes(item)
        return value

    def record_batch(system, batch, *_):
        systems.add(system)
        record_dtypes(batch)

    def record_conversions(convert_array):
        return lambda module, array: record_dtypes(convert_array(module, array))

    for module_class in System, TripleScorer:
        monkeypatch.setattr(module_class, "tensor", record_conversions(module_class.tensor))
    monkeypatch.setattr(System, "on_train_batch_start", record_batch)
    monkeypatch.setattr(System, "on_validation_batch_start", record_batch)
    train_tiny(name, trainer__max_steps=2)
    for module in [module for system in systems for module in system.to("meta").modules()]:
        tensors = [*vars(module).values(), *module.parameters(), *module.buffers()]
        record_dtypes([tensor for tensor in tensors if isinstance(tensor, torch.Tensor) and tensor.is_meta])
    assert torch.float32 in dtypes
    assert torch.float64 not in dtypes


@pytest.fixture
def compose_gpu_options(monkeypatch):
    """Simulate two processes and four GPUs. Return a function from `trainer.devices` to the trainer options."""
    monkeypatch.setattr(CUDAAccelerator, "is_available", staticmethod(lambda: True))
    monkeypatch.setattr("lightning_fabric.accelerators.cuda.num_cuda_devices", lambda: 4)
    monkeypatch.setattr(distributed, "get_world_size", lambda: 2)
    for name, value in {"RANK": 0, "LOCAL_RANK": 0, "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2}.items():
        monkeypatch.setenv(name, str(value))
    return lambda devices: compose_config(["trainer.accelerator=cuda", f"trainer.devices={devices}"])["trainer"]


@pytest.mark.parametrize(("devices", "expected_ids"), [("2,3", [2, 3]), ("2", [0, 1]), ("1", [0, 1])])
def test_device_ids_select_those_gpus(compose_gpu_options, devices, expected_ids):
    stage = Stage("stage", None, None, None, epochs=1)
    assert build_trainer(stage, [], compose_gpu_options(devices)).device_ids == expected_ids


def test_device_ids_must_match_the_processes_of_torchrun(compose_gpu_options):
    with pytest.raises(ReasonerError, match=r"trainer\.devices=1,2,3: expected 2 device ids.*got 3"):
        validate_trainer_options(compose_gpu_options("1,2,3"))
