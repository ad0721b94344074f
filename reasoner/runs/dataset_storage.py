"""Stores a data set as JSON names and safetensors arrays, so loading executes no code. The keys are a file format."""

import json
import os
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from reasoner.errors import ReasonerError
from reasoner.graph.attributes import AttributeTable, NumericAttribute
from reasoner.graph.constraints import Constraints
from reasoner.graph.dataset import SPLITS, Dataset, DisplayLabels, EntityTypes, LabelledTriples, SheetCopy
from reasoner.graph.redundancy import RedundantRelations
from reasoner.graph.triples import Triples
from reasoner.runtime.files import get_copy_mode, write_bytes

NAMES_FILE = "names.json"
ARRAYS_FILE = "facts.safetensors"
INDUCTIVE_DIRECTORY = "inductive"
SHEET = "sheet"


def save_dataset(dataset: Dataset, directory: str | os.PathLike[str]) -> None:
    """Write `dataset` into `directory`, creating it if necessary. `NAMES_FILE` is written last."""
    directory = Path(directory)
    types = dataset.types
    arrays = {
        "train": dataset.train,
        "valid": dataset.valid,
        "test": dataset.test,
        "type_sets": types.type_sets,
        "kinds": types.type_set_ids,
        "withheld": dataset.withheld,
        "twins": dataset.redundant_relations.to_array(),
        "bins": dataset.time_bins,
    }
    arrays |= {f"{split}_spans": intervals for split, intervals in dataset.intervals.items()}
    arrays |= {f"{split}_false": triples for split, triples in dataset.false_triples.items()}
    attribute_names, attribute_arrays = _encode_attributes(dataset.attributes, dataset.entities)
    arrays |= attribute_arrays
    if dataset.tasks is not None:
        arrays |= {"task_facts": dataset.tasks.triples.to_array(), "task_true": dataset.tasks.is_true}
    if dataset.regions is not None:
        arrays["regions"] = dataset.regions
    names = {
        "entities": dataset.entities,
        "relations": dataset.relations,
        "types": types.names,
        "type_pattern": types.pattern,
        "notes": dataset.notes,
        "inductive": dataset.inductive is not None,
        "spare_kinds": types.unused_type_set_ids,
        "labels": vars(dataset.labels),
        "targets": dataset.targets,
        "sheet": dataset.sheet and dataset.sheet.suffix,
        "attributes": attribute_names,
        "constraints": vars(dataset.constraints),
        "prefixes": dataset.prefixes,
        "node_id_columns": dataset.node_id_columns,
    }
    mode = None
    if (sheet := dataset.sheet) is not None:
        names["sheet_hash"], mode = sheet.source_hash, sheet.mode
        write_bytes(sheet.content, get_sheet_path(directory, sheet.suffix), mode=mode)
    if dataset.inductive is not None:
        save_dataset(dataset.inductive, directory / INDUCTIVE_DIRECTORY)
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    write_bytes(save(contiguous), directory / ARRAYS_FILE, mode=mode)
    write_bytes(json.dumps(names).encode(), directory / NAMES_FILE, mode=mode)


def get_sheet_path(directory: Path, suffix: str) -> Path:
    """Return the path of a saved data set's record sheet. `suffix` comes from a file, so it cannot add a directory."""
    return directory / f"{SHEET}{Path(SHEET + suffix).suffix}"


def load_saved_dataset(directory: str | os.PathLike[str]) -> Dataset:
    """Return the data set that `save_dataset` wrote into `directory`."""
    directory = Path(directory)
    try:
        names = json.loads((directory / NAMES_FILE).read_bytes())
        arrays = load_file(directory / ARRAYS_FILE)
        tasks = None
        if "task_facts" in arrays:
            tasks = LabelledTriples(Triples.from_array(arrays["task_facts"]), arrays["task_true"])
        return Dataset(
            entities=names["entities"],
            relations=names["relations"],
            types=EntityTypes(
                names["types"], arrays["type_sets"], arrays["kinds"], names["type_pattern"], names["spare_kinds"]
            ),
            train=arrays["train"],
            valid=arrays["valid"],
            test=arrays["test"],
            tasks=tasks,
            regions=arrays.get("regions"),
            inductive=load_saved_dataset(directory / INDUCTIVE_DIRECTORY) if names["inductive"] else None,
            notes=names["notes"],
            labels=DisplayLabels(**names["labels"]),
            targets=names["targets"],
            sheet=_load_sheet_copy(directory, names),
            withheld=arrays["withheld"],
            redundant_relations=RedundantRelations.from_array(arrays["twins"]),
            time_bins=arrays["bins"],
            intervals={split: arrays[f"{split}_spans"] for split in SPLITS if f"{split}_spans" in arrays},
            attributes=_decode_attributes(names, arrays),
            constraints=Constraints(**names.get("constraints", {})),
            false_triples={split: arrays[f"{split}_false"] for split in SPLITS if f"{split}_false" in arrays},
            prefixes=names.get("prefixes", {}),
            node_id_columns=names.get("node_id_columns", []),
        )
    except (OSError, ValueError, LookupError, TypeError, SafetensorError) as error:
        raise ReasonerError(
            f"{directory}: the saved graph is missing or damaged ({error}). "
            "Copy the whole run directory, or train again."
        ) from error


def _encode_attributes(
    table: AttributeTable, entities: list[str]
) -> tuple[dict[str, Any] | None, dict[str, np.ndarray]]:
    """Return the table's JSON and arrays. An entity is an index into `entities` followed by `other_entities`."""
    if not table.descriptions and not table.numbers:
        return None, {}
    columns: list[dict[str, Any]] = [table.descriptions, *(attribute.values for attribute in table.numbers.values())]
    ids = {entity: index for index, entity in enumerate(entities)}
    entity_ids = np.fromiter((ids.setdefault(entity, len(ids)) for entity in chain(*columns)), np.int32)
    values = np.fromiter(chain.from_iterable(item.values.values() for item in table.numbers.values()), np.float64)
    names = {
        "other_entities": list(ids)[len(entities) :],
        "descriptions": list(table.descriptions.values()),
        "numbers": [[name, len(item.values), item.is_date] for name, item in table.numbers.items()],
    }
    return names, {"attribute_entities": entity_ids, "attribute_values": values}


def _decode_attributes(names: dict[str, Any], arrays: dict[str, np.ndarray]) -> AttributeTable:
    if (saved := names.get("attributes")) is None:
        return AttributeTable()
    entities = np.array(names["entities"] + saved["other_entities"], object)[arrays["attribute_entities"]]
    described, numbered = np.split(entities, [len(saved["descriptions"])])
    numbers, start = {}, 0
    for name, count, is_date in saved["numbers"]:
        values = arrays["attribute_values"][start : start + count].tolist()
        numbers[name] = NumericAttribute(dict(zip(numbered[start : start + count], values, strict=True)), is_date)
        start += count
    return AttributeTable(dict(zip(described, saved["descriptions"], strict=True)), numbers)


def _load_sheet_copy(directory: Path, names: dict[str, Any]) -> SheetCopy | None:
    if (suffix := names["sheet"]) is None:
        return None
    path = get_sheet_path(directory, suffix)
    return SheetCopy(suffix, path.read_bytes(), names.get("sheet_hash"), get_copy_mode(path))
