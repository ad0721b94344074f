"""The headers that tools give to the columns of an edge table, and the matching of a header row against them.

A column's key is a stem and a field, as in subject_id, x_name or itemLabel, without case and punctuation.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from reasoner.io.headers import find_column, normalize_header

# Each in order of precedence. An index is unique in the whole graph, while an id may be unique only within a type.
GLOBAL_ID_FIELDS = ["index", "elementid"]
ID_FIELDS = [*GLOBAL_ID_FIELDS, "id", "uri", "iri", "curie"]
LABEL_FIELDS = ["name", "label", "title"]
TYPE_FIELDS = ["type", "category", "kind", "class", "labels"]
_ENTITY_FIELDS = [*ID_FIELDS, "", "entity", "node", "nodeid", "entityid", *LABEL_FIELDS]
_RELATION_FIELDS = ["", "type", "name", "label"]
_RELATION_ID_FIELDS = ["id", "uri", "iri", "curie"]

_UNAMBIGUOUS_RELATIONS = "type() relation predicate relationship 关系"
_RELATIONS = f"{_UNAMBIGUOUS_RELATIONS} rel pred property prop interaction metaedge edge link verb 谓语 type label r p"
_HEADS = "head subject subj h s entity1 node1 e1 source src 头实体 实体1 主语"
_TAILS = "tail object obj t o entity2 node2 e2 target dst dest destination 尾实体 实体2 宾语"
_VALUE_STEMS = {"negated", "weight", "score", "confidence", "probability"}  # never a head or a tail
RELATION_WORDS = {*_RELATIONS.split(), "association", "connection", "role", "action", "kind", "attribute"} - {"r", "p"}

type CellRewrites = tuple[tuple[str, str], ...]  # pattern and replacement

_SPARQL_TERMS = ((r"^<(.*)>$", r"\1"), (r'^"(.*)"(@[\w-]+|\^\^.*)?$', r"\1"))
_CYPHER_VALUES = ((r"^(null|NULL)$", ""), (r'^"(.*)"$', r"\1"), (r"^\[:`?([^`{]*?)`?( ?\{.*\})?\]$", r"\1"))


@dataclass(frozen=True)
class ExportLayout:
    """Each role has stems, separated by spaces, in order of precedence."""

    heads: str
    tails: str
    relations: str = _RELATIONS
    cell_rewrites: CellRewrites = ()
    node_id: str | None = None  # the column that is filled in the rows that describe a node
    extra_fields: tuple[str, ...] = ()  # that identify an entity if no other field does


# The first match wins, so a provenance `source` beside `subject_id` is only an extra column.
EXPORT_LAYOUTS = {
    "Neo4j admin import, Neptune openCypher": ExportLayout(":start_id", ":end_id", f":type {_RELATIONS}"),
    "Neo4j APOC": ExportLayout("_start", "_end", "_type", node_id="_id"),
    "Gremlin, Neptune": ExportLayout("~from", "~to", f"~label {_RELATIONS}"),
    "head and tail, OGB": ExportLayout("head", "tail"),
    "KGX, SSSOM": ExportLayout(
        "subject", "object", f"predicate edgelabel {_RELATIONS}", cell_rewrites=(("^sssom:NoTermFound$", ""),)
    ),
    "PrimeKG": ExportLayout("x", "y", "relation displayrelation"),
    "KGTK": ExportLayout("node1", "node2", f"{_UNAMBIGUOUS_RELATIONS} label {_RELATIONS}"),
    "extended SIF": ExportLayout("participanta", "participantb", "interaction"),
    "SPARQL": ExportLayout("s", "o", f"p {_RELATIONS}"),
    "Wikidata queries": ExportLayout("item entity", "value object ps", "property prop predicate p wd attribute"),
    "initials": ExportLayout("h", "t", f"r {_RELATIONS}"),
    "Neo4j Browser": ExportLayout("n", "m", "type() r", cell_rewrites=_CYPHER_VALUES),
    "Gephi, Cytoscape, Hetionet": ExportLayout("source", "target", f"{_RELATIONS} kind"),
    "mixed families": ExportLayout(_HEADS, _TAILS),
    "from and to": ExportLayout("from", "to"),  # these two pairs may also be dates, so they come last
    "start and end": ExportLayout("start", "end"),
    "any synonyms": ExportLayout(f"{_HEADS} from start", f"{_TAILS} to end", extra_fields=("type",)),
}

_NEO4J_HEADER = re.compile(r"(?i).*(?P<key>:(start_id|end_id|type))(\((?P<id_space>[^()]*)\))?(\{.*\})?")
_SYSTEM_HEADER = re.compile(r"_(id|start|end|type)|~(from|to|label)")
# Applied in turn, they write a tool's syntax as stem.field.
_HEADER_REWRITES = [
    (re.compile(r":(string|bool|boolean|byte|short|int|long|float|double)$"), ""),
    (re.compile(r"(start|end)node\(\w+\)"), r"\1"),
    (re.compile(r"^(id|elementid|labels)\((\w+)\)(\[0\])?$"), r"\2.\1"),
]
_CYPHER_TYPE = re.compile(r"(?i)type\((?P<variable>\w+)\)")
_SPARQL_VARIABLE = re.compile(r"\?\w+|[a-z]\w*Label")
_FIELD_SUFFIX = re.compile(f"(?<=.)({'|'.join([*ID_FIELDS, *LABEL_FIELDS, *TYPE_FIELDS])})$")


@dataclass(frozen=True)
class NameColumns:
    """The columns of a head, a relation or a tail."""

    index: int
    label_index: int | None = None
    type_index: int | None = None
    id_space: str | None = None  # as declared in a Neo4j header
    field: str = ""


@dataclass(frozen=True)
class HeaderMatch:
    head: NameColumns
    relations: list[NameColumns]  # the candidates, in order of precedence
    tail: NameColumns
    cell_rewrites: CellRewrites
    node_id_index: int | None


def match_header(names: list[str]) -> HeaderMatch | None:
    """Return the first layout that has all three roles in `names`, or else the first that has head and tail."""
    index_by_key = index_column_keys(names)
    layouts = [*EXPORT_LAYOUTS.values(), *_derive_layout(names)]
    matches = [match for layout in layouts if (match := _match_layout(layout, names, index_by_key))]
    return next((match for match in matches if match.relations), matches[0] if matches else None)


def index_column_keys(names: list[str]) -> dict[str, int]:
    """Return the index of the first column with each key. A system column, such as `_type`, also has its own key."""
    index_by_key: dict[str, int] = {}
    for index, name in enumerate(names):
        if match := _NEO4J_HEADER.fullmatch(name):
            index_by_key.setdefault(match["key"].lower(), index)
        elif _SYSTEM_HEADER.fullmatch(name):
            index_by_key.setdefault(name, index)
        index_by_key.setdefault(_get_key(name), index)
    return index_by_key


def describe_column(names: list[str], index: int) -> NameColumns:
    """Return the column `index` with the label and type columns that have its stem."""
    if index >= len(names) or not names[index]:
        return NameColumns(index)
    if match := _NEO4J_HEADER.fullmatch(names[index]):
        return NameColumns(index, id_space=match["id_space"] or "")
    index_by_key, stem = index_column_keys(names), _get_stem(names[index])
    field = _get_key(names[index]).removeprefix(stem)
    label_fields = [] if field in LABEL_FIELDS else [*LABEL_FIELDS, ""]
    label_index, type_index = (
        find_column(index_by_key, (stem + other for other in fields if other != field))
        for fields in (label_fields, TYPE_FIELDS)
    )
    return NameColumns(index, label_index, type_index, field=field)


def _match_layout(layout: ExportLayout, names: list[str], index_by_key: dict[str, int]) -> HeaderMatch | None:
    fields = [*_ENTITY_FIELDS, *layout.extra_fields]
    heads, tails = (
        [(stem, field) for stem in stems.split() for field in fields if stem + field in index_by_key]
        for stems in (layout.heads, layout.tails)
    )
    if not heads or not tails:
        return None
    pairs = [(head, tail) for head, tail in product(heads, tails) if (head[0], tail[0]) == (heads[0][0], tails[0][0])]
    pair = next((pair for pair in pairs if pair[0][1] == pair[1][1]), pairs[0])  # both ids, or both labels
    head, tail = (describe_column(names, index_by_key[stem + field]) for stem, field in pair)
    has_ids = head.field in ID_FIELDS
    fields = _RELATION_ID_FIELDS + _RELATION_FIELDS if has_ids else _RELATION_FIELDS + _RELATION_ID_FIELDS
    keys = (stem + field for stem in layout.relations.split() for field in fields)
    indices = dict.fromkeys(index_by_key[key] for key in keys if key in index_by_key)
    relations = [describe_column(names, index) for index in indices if index not in (head.index, tail.index)]
    rewrites = layout.cell_rewrites
    if names[head.index].startswith("?"):
        rewrites = _SPARQL_TERMS
    elif "type()" in index_by_key or "." in names[head.index]:
        rewrites = _CYPHER_VALUES
    return HeaderMatch(head, relations, tail, rewrites, index_by_key.get(layout.node_id) if layout.node_id else None)


def _derive_layout(names: list[str]) -> Iterator[ExportLayout]:
    """Yield the layout of a header that has a relation and exactly two other stems, such as a query's variables."""
    edge_variables = {match["variable"].lower() for name in names if (match := _CYPHER_TYPE.fullmatch(name))}
    keys_by_stem: dict[str, list[str]] = {}
    for name in names:
        if (stem := _get_stem(name)) and stem not in edge_variables:
            keys_by_stem.setdefault(stem, []).append(_get_key(name))
    if len(keys_by_stem) != 3 or not _VALUE_STEMS.isdisjoint(keys_by_stem):
        return
    variables = {_get_stem(name) for name in names if _SPARQL_VARIABLE.fullmatch(name)}
    is_query = len(variables) == 3 or all(re.fullmatch(r"\w+\.[a-zA-Z]\w*", name) for name in names)
    known = [stem for stem in (_RELATIONS if is_query else _UNAMBIGUOUS_RELATIONS).split() if stem in keys_by_stem]
    if not known and len(variables) != 3:
        return
    relation = known[0] if known else list(keys_by_stem)[1]
    head, tail = (stem for stem in keys_by_stem if stem != relation)
    if head in f"{_TAILS} to end".split() or tail in f"{_HEADS} from start".split():
        head, tail = tail, head
    layout = ExportLayout(head, tail, relation)
    yield replace(layout, extra_fields=tuple(keys_by_stem[stem][0].removeprefix(stem) for stem in (head, tail)))


def _rewrite_header(name: str) -> str:
    name = name.casefold()
    for pattern, replacement in _HEADER_REWRITES:
        name = pattern.sub(replacement, name)
    return name


def _get_key(name: str) -> str:
    return "type()" if _CYPHER_TYPE.fullmatch(name) else normalize_header(_rewrite_header(name))


def _get_stem(name: str) -> str:
    variable, dot, _ = _rewrite_header(name).partition(".")
    return normalize_header(variable) if dot else _FIELD_SUFFIX.sub("", _get_key(name))
