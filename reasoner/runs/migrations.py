"""Converts the model of an older run format in memory. The run directory is not modified.

Everything here is frozen: it describes what a release saved, and must not follow later changes to names or defaults.
"""

import copy
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from reasoner.graph.dataset import Dataset


class SavedModel(NamedTuple):
    settings: dict[str, Any]  # the `model` section
    weights: dict[str, Tensor]
    mined: dict[str, np.ndarray]  # by "module path/name"


# Regular expression substitutions, applied in order to the keys of a format-1 `state_dict`.
_NETWORK_RENAMES = {
    r"^tokens\.steps": "tokens.relations",
    r"^figures\.": "path_features.",
    r"^attention\.path_side": "attention.key",
    r"^attention\.query_side": "attention.query",
    r"^attention\.match": "attention.logit",
    r"^surroundings\.traits": "surroundings.attributes",
    r"^surroundings\.": "neighborhood.",
    r"^queries$": "relations",
    r"^weights$": "rule_weights",
    r"^(?!embedding\.|periods\.)": "network.",
    r"^embedding\.": "source_modules.embedding.model.",
    r"^periods\.timing": "periods.input",
    r"^periods\.": "time_bin_predictor.",
}
_RERANKERS = "attconvbilstm", "hybrid", "pathrnn", "pra"
_WEIGHT_RENAMES = dict.fromkeys(_RERANKERS, _NETWORK_RENAMES) | {
    "convkb": {r"^guide\.": "pretrained."},
    "hyte": {r"normals$": "hyperplanes.normals"},
    "tskgc": {r"^guide\.": "pretrained.", r"normals$": "hyperplanes.normals"},
    "minerva": {
        r"^policy\.": "mlp.",
        r"^wanted_step": "relation_head",
        r"^wanted_entity": "entity_head",
        "^": "policy.",
    },
}
_RULE_RENAMES = {
    "/first": "/head_offsets",
    "/steps": "/body",
    "/right": "/fold_support",
    "/cases": "/body_support",
    "/least_worth": "/min_rule_score",
    "/embedded": "source_modules.embedding/has_embedding",
}
_PATTERN_RENAMES = {"/step": "/head", "/right": "/support", "/cases": "/body_support"}
_FEATURES_FILE = Path(__file__).with_name("format1_features.json")


def migrate_format_1(saved: SavedModel, dataset: Dataset, is_plugin: bool) -> SavedModel:
    """Rename the weights, and resolve the `null` settings that scores depend on."""
    settings, name = copy.deepcopy(saved.settings), saved.settings["name"]
    if is_plugin:
        mined = {
            re.sub(r"^(?=/)", "plugin", key) if key[0] == "/" else f"plugin.{key}": saved.mined[key]
            for key in saved.mined
        }
        return SavedModel(settings, {f"plugin.{key}": value for key, value in saved.weights.items()}, mined)
    weights = {_rename_key(key, _WEIGHT_RENAMES.get(name, {})): value for key, value in saved.weights.items()}
    mined = dict(saved.mined)
    for section in settings, settings.get("guide", {}):
        if section.get("norm", 0) is None:
            section["norm"] = 1 if dataset.trained_entity_count <= min(300, len(dataset.train) / 20) else 2
    if name == "complex":
        settings["dim"] = weights["entities"].shape[1]
    elif name == "ptranse":
        mined = {_PATTERN_RENAMES.get(key, key): value for key, value in mined.items()}
        if "/prices" in mined:
            mined["/entity_coefficients"], mined["/relation_coefficients"] = mined.pop("/prices")
    elif name in _RERANKERS:
        _resolve_reranker_settings(settings, weights, mined.pop("/plan"))
        mined = {_RULE_RENAMES.get(key, key): value for key, value in mined.items()}
        if name == "pra":  # format 1 had no weights for constant rules, and by mistake used those of mined rules
            weights["network.constant_rule_weights"] = torch.zeros_like(weights["network.bias"])
    return SavedModel(settings, weights, mined)


def _rename_key(key: str, renames: dict[str, str]) -> str:
    for pattern, replacement in renames.items():
        key = re.sub(pattern, replacement, key)
    return key


def _resolve_reranker_settings(settings: dict[str, Any], weights: dict[str, Tensor], plan: np.ndarray) -> None:
    max_steps, rules, samples, walks, entities, relations, examples, epochs, batch = plan.tolist()
    settings["paths"] |= {"max_steps": max_steps, "rules": rules, "samples": samples, "walks": walks}
    settings["shortlist"] = {"entities": entities, "relations": relations}
    settings |= {"examples": examples, "epochs": epochs, "batch": batch, "features": []}
    features = json.loads(_FEATURES_FILE.read_bytes())
    if settings["name"] == "hybrid":
        settings["embedding"]["dim"] = weights["source_modules.embedding.model.entities"].shape[1]
        settings["features"] += features["embedding"]
    if settings.get("counts"):
        settings["features"] += features["structural"]
        if "time_bin_predictor.bins" in weights:
            settings["features"] += features["temporal"]
