"""Reads directories of train, valid and test files that contain names, or ids beside their maps."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from reasoner.errors import ReasonerError
from reasoner.formatting import format_list
from reasoner.io.cell_table import SAMPLE_ROW_COUNT, CellTable
from reasoner.io.columns import ROLES, ColumnSpec
from reasoner.io.facts import NEGATED_ROW, FactTable, ParsedFacts, build_fact_tables, parse_facts
from reasoner.io.graph_sources import read_graph_facts
from reasoner.io.id_maps import ID_MAP_FILES, decode_ids, drop_count_line, read_id_map
from reasoner.io.nodes import read_nodes
from reasoner.io.objects import SPLIT_STEMS
from reasoner.io.read_options import ReadOptions
from reasoner.io.sources import Source, read_cell_table

_LIBKGE_SUFFIX = ".del"
_OPENKE_ORDER = ["head", "tail", "relation"]
_IGNORED_SUFFIXES = {".py", ".sh", ".log", ".yaml", ".ipynb"}


def read_split_directory(
    directory: Path, options: ReadOptions | None = None, known_entities: Collection[str] = ()
) -> dict[str, FactTable]:
    """Return the facts of each of `train`, `valid` and `test` that `directory` contains. `train` is required."""
    options, map_files = options or ReadOptions(), _find_id_map_files(directory)
    is_openke = bool(find_file(directory, "train2id") and (map_files or not find_file(directory, SPLIT_STEMS["train"])))
    stems = {split: f"({stem})2id" if is_openke else stem for split, stem in SPLIT_STEMS.items()}
    paths = {split: path for split, stem in stems.items() if (path := find_file(directory, stem))}
    if "train" not in paths:
        file_names = format_list(sorted(path.name for path in directory.iterdir()))
        raise ReasonerError(
            f"{directory}: no train file among its files ({file_names}). "
            "Name the splits train, valid and test, or pass the path of one file."
        )
    paths = {split: path for split, path in paths.items() if split == "train" or path.stat().st_size}
    if map_files:
        splits = _read_splits_with_id_maps(paths, *map_files, options.columns, is_openke)
        return splits | {"train": _add_libkge_labels(splits["train"], directory)}
    if is_openke:
        raise ReasonerError(f"{directory}: train2id contains only ids. Add entity2id.txt and relation2id.txt.")
    return read_splits(paths, options, known_entities)


def read_splits(
    sources: Mapping[str, Source], options: ReadOptions, known_entities: Collection[str] = ()
) -> dict[str, FactTable]:
    """Return the facts of each split's source."""
    is_addition = bool(known_entities)  # which may be an ontology without facts
    graphs = {split: table for split in sources if (table := read_graph_facts(sources[split], options, is_addition))}
    # The held-out files have the layout of the training file, and are too small for a plausibility check.
    parsed = {
        split: parse_facts(read_cell_table(source, options.sheet), options.columns, check_layout=split == "train")
        for split, source in sources.items()
        if split not in graphs
    }
    tables = graphs | dict(zip(parsed, build_fact_tables(list(parsed.values()), known_entities), strict=True))
    return {split: tables[split] for split in sources}


def has_train_file(directory: Path) -> bool:
    return any(find_file(directory, stem) for stem in (SPLIT_STEMS["train"], "train2id"))


def find_file(directory: Path, stem_pattern: str) -> Path | None:
    """Return the file in `directory` whose lower-case name, up to its first dot, matches. Raise if several do."""
    paths = sorted(path for path in directory.iterdir() if re.fullmatch(rf"({stem_pattern})(\..*)?", path.name.lower()))
    paths = [path for path in paths if path.is_file() and path.suffix not in _IGNORED_SUFFIXES]
    paths = [path for path in paths if path.suffix != _LIBKGE_SUFFIX] or paths  # derived from the others
    if len(paths) > 1:
        raise ReasonerError(f"{directory}: {format_list(path.name for path in paths)} have the same role. Keep one.")
    return paths[0] if paths else None


def read_tasks(directory: Path, relation_template: str) -> pd.DataFrame:
    """Return head, relation, tail and `true` for each pair in DeepPath's task files. A pair with both signs is true."""
    line_pattern = r"^thing\$(?P<head>.*),thing\$(?P<tail>.*): (?P<sign>[+-])$"
    pairs = pd.concat(
        pd.Series(path.read_text(encoding="utf-8").splitlines())
        .str.extract(line_pattern)
        .assign(relation=relation_template.format(path.stem))
        for path in sorted(directory.glob("*.pairs"))
    )
    return pairs.assign(true=pairs["sign"] == "+").groupby(ROLES, sort=False, as_index=False).agg({"true": "any"})


def _find_id_map_files(directory: Path) -> tuple[Path, Path, int] | None:
    """Return the maps of the entities and of the relations, and the index of their id column."""
    for entity_stem, relation_stem, id_index in ID_MAP_FILES:
        entity_path, relation_path = (
            find_file(directory, rf"{stem}(?!\.(json|pkl))") for stem in (entity_stem, relation_stem)
        )
        if entity_path and relation_path:
            return entity_path, relation_path, id_index
    return None


def _read_splits_with_id_maps(
    paths: dict[str, Path], entity_path: Path, relation_path: Path, id_index: int, columns: ColumnSpec, is_openke: bool
) -> dict[str, FactTable]:
    tables = {split: drop_count_line(read_cell_table(path)) for split, path in paths.items()}
    relation_map = read_id_map(relation_path, id_index)
    order, has_ids = (_OPENKE_ORDER, True) if is_openke else _infer_column_order(tables["train"], relation_map)
    if paths["train"].suffix == _LIBKGE_SUFFIX:
        order, has_ids = ROLES, True
    parsed = {
        split: parse_facts(table, columns or order, check_layout=split == "train")
        for split, table in tables.items()
        if split == "train" or len(table)
    }
    if has_ids:
        entity_map = read_id_map(entity_path, id_index), entity_path
        id_maps = dict(zip(ROLES, (entity_map, (relation_map, relation_path), entity_map), strict=True))
        parsed = {split: _decode_facts(facts, id_maps) for split, facts in parsed.items()}
    return dict(zip(parsed, build_fact_tables(list(parsed.values())), strict=True))


def _add_libkge_labels(table: FactTable, directory: Path) -> FactTable:
    if (path := find_file(directory, "entity_strings")) is None:
        return table
    nodes = read_nodes(path, table.frame["head"].unique().tolist())
    return replace(table, labels=table.labels | nodes.labels)


def _infer_column_order(train: CellTable, relation_names: pd.Series) -> tuple[list[str] | None, bool]:
    """Return the column order if `relation_names` determine it, and whether the cells are ids."""
    sample = train[min(1, len(train) - 1) : SAMPLE_ROW_COUNT]  # the first row may be a header
    for order in (ROLES, _OPENKE_ORDER):
        if sample.get_column(order.index("relation")).isin(relation_names).all():
            return order, False
    return None, all(sample.get_column(index).str.isdecimal().all() for index in range(3))


def _decode_facts(facts: ParsedFacts, id_maps: dict[str, tuple[pd.Series, Path]]) -> ParsedFacts:
    is_triple = facts.rows["problem"].isin(["", NEGATED_ROW])
    names = {
        role: decode_ids(facts.rows[role].where(is_triple, ""), id_map, role, facts.location, path.stem)
        for role, (id_map, path) in id_maps.items()
    }
    return replace(facts, rows=facts.rows.assign(**names))
