"""The experiments to run. An *experiment* is the overrides of one run without its seed: the model, then `data`."""

from dataclasses import dataclass

type Experiment = tuple[str, ...]

PUBLISHED, TUNED = "Att-ConvBiLSTM, as published", "Att-ConvBiLSTM, our defaults"
BASELINES = {"PRA": "pra", "DistMult": "distmult", "ConvE": "conve", "Path-RNN": "pathrnn", "MINERVA": "minerva"}
_OTHER_MODELS = {"TransE": "transe", "TransH": "transh", "PTransE": "ptranse", "Hybrid": "hybrid"}
MODEL_OVERRIDES = {PUBLISHED: "experiment=paper"} | {
    label: f"model={name}" for label, name in ({TUNED: "attconvbilstm"} | BASELINES | _OTHER_MODELS).items()
}
COUNTRIES = {f"countries_s{task}": f"Countries S{task}" for task in (1, 2, 3)}
DATASET_TITLES = {"kinship": "Kinship", "nell995": "NELL-995", "fb15k237": "FB15k-237", **COUNTRIES}
ALL_DATASETS = [*DATASET_TITLES, "three_kingdoms"]

TYPES_PREFIX = "data.types="  # followed by a variant, whose file `records` generates
STUDY_EPOCHS = 10
STUDY_BASE = MODEL_OVERRIDES[PUBLISHED], "data=nell995", f"model.epochs={STUDY_EPOCHS}"


def build_experiment(model_label: str, dataset_name: str) -> Experiment:
    return MODEL_OVERRIDES[model_label], f"data={dataset_name}"


@dataclass(frozen=True)
class Study:
    """Variants of `STUDY_BASE` that differ in one variable."""

    title: str
    variable: str
    experiments: dict[str, Experiment]
    note: str = ""


def _build_sweep(prefix: str, values: list[object], default: object) -> dict[str, Experiment]:
    return {str(value): STUDY_BASE if value == default else (*STUDY_BASE, f"{prefix}{value}") for value in values}


STUDIES = {
    "length": Study("Path length", "Maximum length", _build_sweep("model.paths.max_steps=", [1, 2, 3, 4], 3)),
    "threshold": Study(
        "Walk probability",
        "Minimum probability",
        _build_sweep("model.paths.min_probability=", [0.0, 0.01, 0.1, 0.3, 0.5], 0.1),
    ),
    "coverage": Study(
        "Type coverage",
        "Entities with a type, %",
        _build_sweep(f"{TYPES_PREFIX}coverage-", [0, 25, 50, 75, 100], 100),
        "An untyped entity has its own token.",
    ),
    "types": Study(
        "One type or several",
        "Types of an entity",
        {"one": STUDY_BASE, "several": (*STUDY_BASE, f"{TYPES_PREFIX}several")},
        "The additional types are the entity's three most frequent directed relations in the training graph.",
    ),
    "hops": Study("Reasoning steps", "Attention hops", _build_sweep("model.hops=", [*range(1, 8)], 3)),
    "components": Study(
        "Component ablations",
        "Removed",
        {"nothing": STUDY_BASE}
        | {
            component: (*STUDY_BASE, f"model.{key}=0")
            for component, key in {"CNN": "filters", "BiLSTM": "lstm", "attention": "hops"}.items()
        },
    ),
}

COMPOSITION_EXPERIMENTS = {
    f"{name}, {length} steps": build_experiment("PTransE", "kinship")
    + (() if (name, length) == ("add", 2) else (f"model.composition={name}", f"model.steps={length}"))
    for name in ("add", "mul", "rnn")
    for length in (2, 3)
}
THREE_KINGDOMS_EXPERIMENTS = {label: build_experiment(label, "three_kingdoms") for label in ("TransE", "PTransE")}
CARDINALITY_EXPERIMENTS = {label: build_experiment(label, "fb15k237") for label in ("TransE", "TransH")}

# The override that shortens training under `--quick`, by model override.
QUICK_OVERRIDES = {MODEL_OVERRIDES[PUBLISHED]: "model.epochs=2"} | {
    MODEL_OVERRIDES[label]: "budget=15" for label in (TUNED, "PRA", "DistMult", "TransE", "TransH", "Hybrid")
}


def list_experiments(dataset_names: list[str]) -> list[Experiment]:
    """Return the distinct experiments on these data sets, with those of the main tables first."""
    groups = [*(study.experiments for study in STUDIES.values()), COMPOSITION_EXPERIMENTS, THREE_KINGDOMS_EXPERIMENTS]
    experiments = [build_experiment(label, name) for name in DATASET_TITLES for label in MODEL_OVERRIDES]
    experiments += [experiment for group in groups for experiment in group.values()]
    return [each for each in dict.fromkeys(experiments) if each[1].removeprefix("data=") in dataset_names]
