"""Converts the objects of other libraries to DataFrames. It recognizes them by attributes, and imports none."""

import re
from collections.abc import Mapping, Sized
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reasoner.errors import ReasonerError
from reasoner.formatting import format_list
from reasoner.io.cell_table import TEXT_DTYPE
from reasoner.io.limits import MAX_ROWS, check_limit
from reasoner.io.property_graph import DEFAULT_RELATION, PropertyGraph

SPLIT_STEMS = {"train": "train(ing)?", "valid": "valid(ation)?|val|dev", "test": "test(ing)?"}
_SPLIT_ATTRIBUTE_PREFIXES = "train", "valid", "val", "test"  # of PyTorch Geometric
_OBJECT_ATTRIBUTES = (
    "mapped_triples",
    "testing",
    "edge_index",
    "edge_index_dict",
    "__arrow_c_stream__",
    "collect_schema",
)


class _GraphObjectType(type):
    def __instancecheck__(cls, value: object) -> bool:
        return any(_has_attribute(value, name) for name in _OBJECT_ATTRIBUTES)


class GraphObject(metaclass=_GraphObjectType):
    """An annotation that `isinstance` matches for the objects that this module converts, iterable or not."""


def is_networkx_graph(source: object) -> bool:
    return all(hasattr(type(source), name) for name in ("is_multigraph", "is_directed", "edges", "nodes"))


def convert_object(source: Any) -> Any:
    """Return the rows of a table, an array or a graph object as a DataFrame. Any other source is returned as it is."""
    if isinstance(source, pd.DataFrame | pd.Series | list | tuple):
        return source
    if is_networkx_graph(source):
        return PropertyGraph.from_networkx(source).edges
    if (splits := split_object(source)) is not None:
        frames = [convert_object(split) for split in splits.values()]
        if not all(isinstance(frame, pd.DataFrame) for frame in frames):
            raise ReasonerError(f"Expected one table, got the splits {format_list(splits)}. Pass one of them.")
        return pd.concat(frames, ignore_index=True)
    if _has_attribute(source, "mapped_triples"):
        return _convert_triples_factory(source)
    if (edge_index := _get_member(source, "edge_index")) is not None:
        return _convert_edge_index(edge_index, _get_member(source, "edge_type"))
    if (edge_indices := _get_member(source, "edge_index_dict")) is not None:
        return pd.concat([_convert_typed_edges(*item) for item in edge_indices.items()], ignore_index=True)
    if isinstance(source, Mapping):
        return _convert_columns(source)
    if hasattr(source, "collect_schema") and hasattr(source, "collect"):  # a Polars LazyFrame
        source = source.collect()
    if hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema"):
        table = pa.table(source)
        check_limit(MAX_ROWS, table.num_rows, "rows", type(source).__name__)
        return table.to_pandas(integer_object_nulls=True)
    if hasattr(source, "detach") or (isinstance(source, np.ndarray) and source.dtype.kind in "iu"):
        return _convert_id_array(_to_numpy(source))
    return source


def split_object(source: Any) -> dict[str, Any] | None:
    """Return the source of `train`, and of any of `valid` and `test`, or None if the object has no splits."""
    if isinstance(source, str | pd.DataFrame | pd.Series | list | tuple):
        return None
    if _has_attribute(source, "training") and _has_attribute(source, "testing"):  # a PyKEEN Dataset
        splits = {"train": source.training, "valid": getattr(source, "validation", None), "test": source.testing}
    elif _get_member(source, "train_edge_index") is not None:
        splits = {
            prefix: _convert_edge_index(edge_index, _get_member(source, f"{prefix}_edge_type"))
            for prefix in _SPLIT_ATTRIBUTE_PREFIXES
            if (edge_index := _get_member(source, f"{prefix}_edge_index")) is not None
        }
    elif _has_edge_masks(source):
        edges = _convert_edge_index(_get_member(source, "edge_index"), _get_member(source, "edge_type"))
        splits = {
            prefix: edges[_to_numpy(mask).astype(bool)]
            for prefix in _SPLIT_ATTRIBUTE_PREFIXES
            if (mask := _get_member(source, f"{prefix}_mask")) is not None
        }
    elif isinstance(source, Mapping) and any(map(_find_split_name, source)):
        splits = dict(source)
    else:
        return None
    names = [_find_split_name(key) for key in splits]
    if None in names or "train" not in names or len(set(names)) < len(names):
        raise ReasonerError(f"A dict of splits needs the key train, and may have valid and test; got {list(splits)}.")
    by_name = dict(zip(names, splits.values(), strict=True))
    return {name: by_name[name] for name in SPLIT_STEMS if name == "train" or not _is_empty(by_name.get(name))}


def _is_empty(split: object) -> bool:
    return split is None or (isinstance(split, Sized) and len(split) == 0)


def _has_attribute(source: object, name: str) -> bool:
    """The class is checked first, so that a property is not evaluated: PyKEEN's load a data set."""
    return hasattr(type(source), name) or hasattr(source, name)


def _get_member(source: Any, name: str) -> Any:
    if isinstance(source, Mapping):
        return source.get(name)
    try:
        return getattr(source, name, None)
    except KeyError:  # PyTorch Geometric's, for a name that ends in _dict
        return None


def _find_split_name(key: object) -> str | None:
    return next((name for name, stem in SPLIT_STEMS.items() if re.fullmatch(stem, str(key).lower())), None)


def _has_edge_masks(source: Any) -> bool:
    """Return whether `train_mask` selects edges. For node classification, it selects nodes."""
    mask, edge_index = _get_member(source, "train_mask"), _get_member(source, "edge_index")
    if mask is None or edge_index is None:
        return False
    return len(mask) == _to_numpy(edge_index).shape[-1] and len(mask) != _get_member(source, "num_nodes")


def _to_numpy(values: Any) -> np.ndarray:
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def _format_ids(ids: np.ndarray, parameter: str) -> pd.Series:
    check_limit(MAX_ROWS, len(ids), "rows", parameter)
    if ids.dtype.kind == "f" and np.isfinite(ids).all() and (ids % 1 == 0).all():
        ids = ids.astype(np.int64)
    if ids.dtype.kind not in "iuUO":
        raise ReasonerError(f"{parameter} must hold integer ids, got {ids.dtype} values such as {ids[:3].tolist()}.")
    return pd.Series(pa.array(ids).cast(pa.large_string()), dtype=TEXT_DTYPE)


def _convert_id_array(array: np.ndarray) -> pd.DataFrame:
    if array.ndim != 2 or (array.shape[0] == 3 and array.shape[1] > 5):  # 5 columns: a triple with its interval
        raise ReasonerError(
            f"An array of facts must have the shape (n, 3), got {array.shape}. Transpose one of the shape (3, n)."
        )
    return pd.DataFrame({index: _format_ids(column, "An array of facts") for index, column in enumerate(array.T)})


def _convert_edge_index(edge_index: Any, edge_type: Any) -> pd.DataFrame:
    edge_index = _to_numpy(edge_index)
    if edge_index.ndim != 2 or len(edge_index) != 2:
        raise ReasonerError(f"edge_index must have the shape (2, n), got {edge_index.shape}.")
    head, tail = (_format_ids(row, "edge_index") for row in edge_index)
    if edge_type is not None and (edge_type := _to_numpy(edge_type)).shape not in (head.shape, (len(head), 1)):
        raise ReasonerError(f"edge_type must have the shape {head.shape}, got {edge_type.shape}.")
    relation = DEFAULT_RELATION if edge_type is None else _format_ids(edge_type.ravel(), "edge_type")
    return pd.DataFrame({"head": head, "relation": relation, "tail": tail})


def _convert_typed_edges(edge_type: tuple[str, str, str], edge_index: Any) -> pd.DataFrame:
    """Ids are counted for each node type, so a name is `type:id`."""
    (head_type, relation, tail_type), edges = edge_type, _convert_edge_index(edge_index, None)
    return edges.assign(head=f"{head_type}:" + edges["head"], relation=relation, tail=f"{tail_type}:" + edges["tail"])


def _convert_triples_factory(factory: Any) -> pd.DataFrame:
    """A `CoreTriplesFactory` has no labels, so its ids are the names."""
    columns = {}
    for role, ids in zip(("head", "relation", "tail"), _to_numpy(factory.mapped_triples).T, strict=True):
        names = getattr(factory, "relation_id_to_label" if role == "relation" else "entity_id_to_label", None)
        columns[role] = _format_ids(ids, "mapped_triples") if names is None else pd.Series(ids).map(dict(names))
    return pd.DataFrame(columns)


def _convert_columns(source: Mapping[Any, Any]) -> pd.DataFrame:
    """Return a dict of columns as a table. Matrices, such as OGB's negative samples, are not columns."""
    columns = {key: _to_numpy(values) if hasattr(values, "detach") else values for key, values in source.items()}
    columns = {key: values for key, values in columns.items() if getattr(values, "ndim", 1) == 1}
    lengths = {len(values) if hasattr(values, "__len__") else None for values in columns.values()}
    if len(lengths) != 1 or None in lengths or any(isinstance(values, str | Mapping) for values in columns.values()):
        raise ReasonerError(
            f"A dict must hold the splits train, valid and test, or columns of equal length; got {format_list(source)}."
        )
    return pd.DataFrame({key: pd.Series(list(values), dtype=object) for key, values in columns.items()})
