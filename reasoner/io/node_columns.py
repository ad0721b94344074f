"""The roles of a node file's columns, from their headers."""

import re
from dataclasses import dataclass

from reasoner.io.headers import normalize_header

ID, LABEL, TYPE, DESCRIPTION, IGNORED = "id", "label", "type", "description", "ignored"

# In order of precedence. Next to a name column, `label` is the type, as graph databases export it.
_ID_SYNONYMS = "id nodeid entityid entity node key identifier iri uri curie 实体 编号"
_LABEL_SYNONYMS = "name nodename entityname displayname fullname title label nodelabel preflabel relation metaedge 名称"
_TYPE_SYNONYMS = "kind type nodetype entitytype types class category categories metanode label labels 类型"
_DESCRIPTION_SYNONYMS = "description definition comment text desc abstract summary 描述 简介"
_SYNONYMS = {
    ID: _ID_SYNONYMS.split(),
    LABEL: _LABEL_SYNONYMS.split(),
    TYPE: _TYPE_SYNONYMS.split(),
    DESCRIPTION: _DESCRIPTION_SYNONYMS.split(),
}
# The system columns of Gremlin and Neptune, of APOC, and of Neo4j's admin import.
_SYSTEM_ROLES = {"~id": ID, "~label": TYPE, "_id": ID, "_labels": TYPE, ":id": ID, ":label": TYPE, ":ignore": IGNORED}
# A Neo4j or Neptune header, such as born:int, personId:ID(Person) or tags:String(set)[].
_ANNOTATED_HEADER = re.compile(
    r"(?i)(?P<name>.*?):(?P<value_type>id|label|ignore|string|char|bool(ean)?|byte|short|int|long|float|double|point"
    r"|duration|(local)?(date|time|datetime))(\((?P<id_space>[^()]*)\))?(\{[^{}]*\})?(\[\])?"
)
_NON_NUMERIC_TYPES = {"id", "string", "char", "bool", "boolean", "point", "duration", "time", "localtime"}
# Gephi computes these from all the edges, so they would reveal the held-out ones. `timeset` marks its exports.
_GRAPH_STATISTICS = re.compile(
    r"timeset|(weighted)?(in|out)?degree|pageranks?|\w+centrality|modularityclass|eccentricity|clustering|triangles"
    r"|authority|hub|(strong)?comp(onent)?num(ber)?"
)
_FACT_HEADERS = {"head", "tail"}, {"subject", "object"}, {"source", "target"}, {"from", "to", "label"}
_DRAWING_COLUMNS = {"x", "y", "z", "size", "r", "g", "b", "color"}


@dataclass(frozen=True)
class NodeColumn:
    index: int
    name: str  # without its annotation
    system_role: str | None = None
    id_space: str | None = None  # of a Neo4j id column
    may_be_numeric: bool = True

    @property
    def key(self) -> str:
        return normalize_header(self.name)

    def get_precedence(self, role: str) -> int | None:
        """Return the column's rank as a candidate for `role`, the best being the lowest, or None if it is not one."""
        if self.system_role is not None and (role, self.system_role) != (LABEL, ID):  # as in name:ID
            return -1 if role == self.system_role else None
        return _SYNONYMS[role].index(self.key) if self.key in _SYNONYMS[role] else None


def parse_node_header(names: list[str]) -> list[NodeColumn]:
    columns = []
    for index, name in enumerate(names):
        if match := _ANNOTATED_HEADER.fullmatch(name):
            value_type = match["value_type"].lower()
            role = _SYSTEM_ROLES.get(f":{value_type}")
            id_space, may_be_numeric = match["id_space"] if role == ID else None, value_type not in _NON_NUMERIC_TYPES
            columns.append(NodeColumn(index, match["name"] or name, role, id_space, may_be_numeric))
        else:
            columns.append(NodeColumn(index, name, _SYSTEM_ROLES.get(name.lower())))
    return columns


def is_node_header(row: list[str]) -> bool:
    return any(column.get_precedence(role) is not None for column in parse_node_header(row) for role in _SYNONYMS)


def is_fact_header(columns: list[NodeColumn]) -> bool:
    """Return whether the columns are those of facts. A node file may have such attributes too, beside a name."""
    keys = {column.key for column in columns}
    return "name" not in keys and any(names <= keys for names in _FACT_HEADERS)


def select_columns(columns: list[NodeColumn], role: str) -> list[NodeColumn]:
    """Return the columns that may have `role`, the best first."""
    ranked = [(rank, column.index, column) for column in columns if (rank := column.get_precedence(role)) is not None]
    return [column for _, _, column in sorted(ranked)]


def find_derived_columns(columns: list[NodeColumn]) -> list[NodeColumn]:
    """Return the columns that are statistics or a drawing of the graph itself."""
    statistics = [column for column in columns if _GRAPH_STATISTICS.fullmatch(column.key)]
    is_gephi = {"Id", "Label"} <= {column.name for column in columns}
    return statistics + [column for column in columns if is_gephi and column.key in _DRAWING_COLUMNS]
