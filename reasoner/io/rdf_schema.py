"""Separates RDFS and OWL axioms from facts, and extracts the constraints that they declare.

Each function takes a frame of `STATEMENT_COLUMNS`.
"""

from collections import defaultdict

import pandas as pd

from reasoner.graph.class_hierarchy import find_reachable
from reasoner.graph.constraints import Constraints
from reasoner.io.cell_table import TEXT_DTYPE
from reasoner.io.prefixes import DUBLIN_CORE, OWL, RDF, RDFS, SCHEMA_ORG

RDF_TYPE, SUBCLASS_OF = f"{RDF}type", f"{RDFS}subClassOf"
UNIVERSAL_CLASSES = {f"{OWL}Thing", f"{OWL}NamedIndividual", f"{RDFS}Resource"}

_TRIPLE = ["head", "relation", "tail"]
_SCHEMA_NAMESPACES = OWL, "http://www.w3.org/ns/shacl#", "http://www.w3.org/2003/11/swrl#"
_SCHEMA_PREDICATES = {
    *(RDFS + name for name in ("subClassOf", "subPropertyOf", "domain", "range", "isDefinedBy")),
    *(namespace + name for namespace in SCHEMA_ORG for name in ("domainIncludes", "rangeIncludes")),
}
_CLASS_TYPES = {f"{OWL}Class", f"{RDFS}Class"}
_SCHEMA_TYPES = {f"{RDF}Property", f"{RDFS}Datatype", *_CLASS_TYPES}
_PROPERTY_AXIOMS = {f"{RDFS}domain", f"{RDFS}range", f"{RDFS}subPropertyOf", f"{OWL}inverseOf"}
_PROPERTY_TYPES = {
    "functional": "FunctionalProperty",
    "inverse_functional": "InverseFunctionalProperty",
    "symmetric": "SymmetricProperty",
    "irreflexive": "IrreflexiveProperty",
    "asymmetric": "AsymmetricProperty",
}


def find_schema_statements(frame: pd.DataFrame) -> pd.Series:
    """Return a mask of the axioms, and of what describes a property, an ontology or a class expression.

    A class may also be an individual, so of the statements about a named class only its annotations are included.
    """
    head, relation, tail = (frame[column] for column in _TRIPLE)
    is_type = relation == RDF_TYPE
    is_axiom = relation.isin(_SCHEMA_PREDICATES) | relation.str.startswith(_SCHEMA_NAMESPACES)
    is_axiom &= relation != f"{OWL}sameAs"
    is_declaration = is_type & (tail.isin(_SCHEMA_TYPES) | tail.str.startswith(_SCHEMA_NAMESPACES))
    is_declaration &= ~tail.isin(UNIVERSAL_CLASSES)
    is_schema = is_axiom | is_declaration
    if not is_schema.any():
        return is_schema
    is_class = is_type & tail.isin(_CLASS_TYPES)
    is_schema |= head.isin(head[(is_declaration & ~is_class) | relation.isin(_PROPERTY_AXIOMS)])
    annotation_properties = head[is_type & (tail == f"{OWL}AnnotationProperty")]
    is_annotation = relation.isin(annotation_properties) | relation.str.startswith((RDFS, *DUBLIN_CORE)) | is_type
    is_schema |= is_annotation & head.isin(head[is_class | (relation == SUBCLASS_OF)])

    has_blank_head, has_blank_tail = head.str.startswith("_:"), tail.str.startswith("_:") & (frame["datatype"] == "")
    successors = _group_tails(frame[has_blank_head & has_blank_tail])
    blank_nodes = find_reachable(successors, [*head[is_schema & has_blank_head], *tail[is_schema & has_blank_tail]])
    return is_schema | head.isin(blank_nodes) | (is_type & tail.isin(blank_nodes))


def find_annotation_statements(frame: pd.DataFrame) -> pd.Series:
    """Return a mask of the statements about a reifier of an asserted statement, which they would leak."""
    reified = _join_properties(frame, f"{RDF}subject", f"{RDF}predicate", f"{RDF}object")
    return frame["head"].isin(reified.reset_index().merge(frame[_TRIPLE])["node"] if len(reified) else ())


def extract_false_facts(schema: pd.DataFrame) -> pd.DataFrame:
    """Return the head, relation and tail of each `owl:NegativePropertyAssertion` about two individuals."""
    properties = (OWL + name for name in ("sourceIndividual", "assertionProperty", "targetIndividual"))
    return _join_properties(schema, *properties).drop_duplicates(ignore_index=True)


def extract_hierarchy_facts(schema: pd.DataFrame) -> pd.DataFrame:
    """Return the subclass axioms between named classes, and (A, p, B) for each `A rdfs:subClassOf p some B`."""
    axioms = schema[(schema["relation"] == SUBCLASS_OF) & ~schema["tail"].isin(UNIVERSAL_CLASSES)]
    restrictions = _join_properties(schema, f"{OWL}onProperty", f"{OWL}someValuesFrom")
    projected = axioms[["head", "tail"]].merge(
        restrictions.set_axis(["relation", "filler"], axis=1), left_on="tail", right_index=True
    )
    facts = pd.concat([axioms[_TRIPLE], projected.assign(tail=projected["filler"])[_TRIPLE]], ignore_index=True)
    return facts[~facts.apply(lambda column: column.str.startswith("_:")).any(axis=1)] if len(facts) else facts


class AxiomReader:
    """A union, an intersection or a complement is a class that is named by its blank node."""

    def __init__(self, schema: pd.DataFrame) -> None:
        resources = schema[(schema["datatype"] == "") & ~schema["tail"].isin(UNIVERSAL_CLASSES)]
        self._objects: dict[str, dict[str, list[str]]] = defaultdict(dict)
        self._objects |= {str(name): _group_tails(rows) for name, rows in resources.groupby("relation")}
        self.unions = self._get_lists(f"{OWL}unionOf") | self._get_lists(f"{OWL}disjointUnionOf")

    def build_constraints(self) -> Constraints:
        objects, types = self._objects, self._objects[RDF_TYPE]
        intersections = self._get_lists(f"{OWL}intersectionOf")
        expressions = {*self.unions, *intersections, *objects[f"{OWL}complementOf"]}

        def select_classes(pairs: list[list[str]]) -> dict[str, list[str]]:
            """Drop restrictions, whose instances cannot be told from types alone."""
            return _group_pairs([pair for pair in pairs if not pair[1].startswith("_:") or pair[1] in expressions])

        subclass_pairs = self._list_implications(SUBCLASS_OF, f"{OWL}equivalentClass") + _list_pairs(intersections)
        subclass_pairs += [pair[::-1] for pair in _list_pairs(self.unions)]
        members = self._get_lists(f"{OWL}members")
        disjoint_types = _list_pairs(objects[f"{OWL}disjointWith"]) + _list_pairs(objects[f"{OWL}complementOf"])
        disjoint_types += [
            group for node, group in members.items() if f"{OWL}AllDisjointClasses" in types.get(node, ())
        ]
        disjoint_types += self._get_lists(f"{OWL}disjointUnionOf").values()
        flags = {
            field: [name for name, classes in types.items() if OWL + property_type in classes]
            for field, property_type in _PROPERTY_TYPES.items()
        }
        return Constraints(
            domains=select_classes(_list_pairs(objects[f"{RDFS}domain"])),
            ranges=select_classes(_list_pairs(objects[f"{RDFS}range"])),
            superclasses=select_classes(subclass_pairs),
            disjoint_types=disjoint_types,
            inverses=_list_pairs(objects[f"{OWL}inverseOf"]),
            superproperties=_group_pairs(self._list_implications(f"{RDFS}subPropertyOf", f"{OWL}equivalentProperty")),
            **flags,
        )

    def _list_implications(self, implication: str, equivalence: str) -> list[list[str]]:
        equivalent = _list_pairs(self._objects[equivalence])
        return _list_pairs(self._objects[implication]) + equivalent + [pair[::-1] for pair in equivalent]

    def _get_lists(self, predicate: str) -> dict[str, list[str]]:
        """Return the members of the RDF list that each subject of `predicate` has."""
        first, rest, lists = self._objects[f"{RDF}first"], self._objects[f"{RDF}rest"], {}
        for subject, (node, *_) in self._objects[predicate].items():
            cells: dict[str, list[str]] = {}
            while node in rest and node not in cells:  # a malformed list may be cyclic
                cells[node], node = first.get(node, []), rest[node][0]
            lists[subject] = [member for members in cells.values() for member in members]
        return lists


def _join_properties(frame: pd.DataFrame, *predicates: str) -> pd.DataFrame:
    """Return, for each `node` that has all of the up to three `predicates`, their first values as `_TRIPLE`."""
    columns = {
        column: frame[frame["relation"] == predicate].drop_duplicates("head").set_index("head")["tail"]
        for column, predicate in zip(_TRIPLE, predicates, strict=False)
    }
    return pd.concat(columns, axis=1, join="inner").astype(TEXT_DTYPE).rename_axis("node")


def _group_tails(frame: pd.DataFrame) -> dict[str, list[str]]:
    return _group_pairs(frame[["head", "tail"]].to_numpy(object).tolist())


def _group_pairs(pairs: list[list[str]]) -> dict[str, list[str]]:
    groups: dict[str, dict[str, None]] = defaultdict(dict)
    for key, value in pairs:
        groups[key][value] = None
    return {key: list(values) for key, values in groups.items()}


def _list_pairs(groups: dict[str, list[str]]) -> list[list[str]]:
    return [[key, value] for key, values in groups.items() for value in values]
