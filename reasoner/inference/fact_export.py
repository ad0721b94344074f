"""Writes a run's suggestions or accepted facts to a file, in the format that its suffix names."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from reasoner.graph.dataset import Dataset
from reasoner.inference.explanations import flatten_explanations
from reasoner.io.graph_writers import CYPHER_SUFFIXES, RDF_SUFFIXES, GraphOptions, encode_cypher, encode_rdf
from reasoner.io.nodes import ID_SPACE_SEPARATOR
from reasoner.io.output_guard import FACT_SUFFIXES, check_output, write_output


@dataclass(frozen=True, eq=False)
class FactWriter:
    path: Path
    dataset: Dataset
    run_name: str
    input_paths: list[Path]  # which the output must not replace
    options: GraphOptions

    def check_path(self) -> None:
        """Raise if `write_table` would be refused. Call it before a long search."""
        check_output(self.path, self.input_paths, FACT_SUFFIXES)
        self.options.check_path(self.path)

    def write_table(self, table: pd.DataFrame) -> list[str]:
        """Write a table that has `head`, `relation` and `tail`, and return notes."""
        self.check_path()
        content: pd.DataFrame | bytes
        suffix, notes = self.path.suffix.lower(), list[str]()
        if suffix in RDF_SUFFIXES:
            content, notes = encode_rdf(table, self.path, self.options, self.dataset.prefixes, self.run_name)
        elif suffix in CYPHER_SUFFIXES:
            content, notes = encode_cypher(table, self.path, self.options, self._find_node_keys(table), self.run_name)
        else:
            content = table if suffix == ".json" else flatten_explanations(table)
        write_output(content, self.path, self.input_paths)
        return notes

    def _find_node_keys(self, table: pd.DataFrame) -> dict[str, tuple[str, str]]:
        """Return the type and the id of each entity that is named `type:id`, as readers name ids counted by type."""
        types, names, keys = self.dataset.types, {*table["head"], *table["tail"]}, {}
        for entity, name in enumerate(self.dataset.entities):
            if name in names:
                id_space, _, node_id = name.partition(ID_SPACE_SEPARATOR)
                type_ids = types.type_sets[types.type_set_ids[entity]]
                if node_id and id_space in (types.names[type_id] for type_id in type_ids[type_ids >= 0]):
                    keys[name] = id_space, node_id
        return keys
