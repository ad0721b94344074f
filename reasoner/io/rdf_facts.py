"""Reads RDF files as facts, with their types, labels, attributes, constraints and false facts."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from reasoner.errors import ReasonerError
from reasoner.formatting import format_count, format_list
from reasoner.graph.attributes import AttributeTable
from reasoner.io.columns import ROLES
from reasoner.io.facts import INCOMPLETE_ROW, FactTable, build_fact_table
from reasoner.io.limits import MAX_ATTRIBUTES, check_limit
from reasoner.io.prefixes import get_local_name
from reasoner.io.rdf_literals import TEXT_TYPES, extract_numbers, extract_texts
from reasoner.io.rdf_schema import (
    RDF_TYPE,
    UNIVERSAL_CLASSES,
    AxiomReader,
    extract_false_facts,
    extract_hierarchy_facts,
    find_annotation_statements,
    find_schema_statements,
)
from reasoner.io.rdf_statements import read_statements
from reasoner.runtime.notes import InfoNote

_HIERARCHY_REMEDY = "To learn from the class hierarchy itself, pass data.hierarchy=true."


def read_rdf_facts(paths: Sequence[Path], hierarchy: bool = False, allow_empty: bool = False) -> FactTable:
    """Return the facts of all `paths`. `hierarchy` adds `extract_hierarchy_facts`; `allow_empty` accepts no facts."""
    statements, location = read_statements(paths), format_list(paths, 3)
    frame = statements.frame
    is_schema, is_literal = find_schema_statements(frame), frame["datatype"] != ""
    is_annotation = find_annotation_statements(frame) & ~is_schema
    is_data = ~is_schema & ~is_annotation & ~frame["is_synthetic"]
    is_type = is_data & ~is_literal & (frame["relation"] == RDF_TYPE)
    types = frame.loc[is_type & ~frame["tail"].isin(UNIVERSAL_CLASSES), ["head", "tail"]].set_axis(
        ["entity", "type"], axis=1
    )
    schema, facts = frame[is_schema], frame.loc[is_data & ~is_literal & ~is_type, ROLES]
    axioms, false_facts, subclass_facts = (
        AxiomReader(schema),
        extract_false_facts(schema),
        extract_hierarchy_facts(schema),
    )

    # Properties and classes have labels too.
    literals = frame[is_literal & ~is_annotation & ~frame["is_synthetic"]]
    labels, descriptions = extract_texts(literals)
    text_count = int((is_data & frame["datatype"].isin(TEXT_TYPES)).sum())
    numbers, number_count = extract_numbers(frame[is_literal & is_data])
    check_limit(MAX_ATTRIBUTES, len(numbers), "numeric attributes", location)
    for union, members in axioms.unions.items():
        if union.startswith("_:"):
            labels[union] = " or ".join(labels.get(member) or get_local_name(member) for member in members)

    counts = {
        "read {} as types": (int(is_type.sum()), "rdf:type statement"),
        "read {} as labels and descriptions": (text_count, "text literal"),
        "read {} as attributes": (number_count, "numeric or date literal"),
        "read {} as schema, which is neither learned nor suggested": (len(schema), "RDFS or OWL statement"),
        "read {} as false facts": (len(false_facts), "negative property assertion"),
        "set aside {} of asserted statements": (int((is_annotation & ~frame["is_synthetic"]).sum()), "annotation"),
    }
    notes: list[str] = [
        InfoNote(f"{location}: {text.format(format_count(*count))}.") for text, count in counts.items() if count[0]
    ]
    if (unused_count := int((is_literal & is_data).sum()) - number_count - text_count) > 0:
        notes.append(f"{location}: set aside {format_count(unused_count, 'literal')} (no text, valid number or date).")
    if hierarchy:
        facts = pd.concat([facts, subclass_facts], ignore_index=True)
    elif len(subclass_facts) > len(facts) and not allow_empty:
        message = f"{location}: has {format_count(len(subclass_facts), 'subclass axiom')}, which are schema, and "
        if facts.empty:
            raise ReasonerError(f"{message}no facts. {_HIERARCHY_REMEDY}")
        notes.append(f"{message}only {format_count(len(facts), 'fact')}. {_HIERARCHY_REMEDY}")
    if allow_empty and facts.empty and len(frame):
        table = FactTable(facts, types, notes)
    else:
        table = build_fact_table(_mark_problems(facts, frame["is_synthetic"]), location, notes, types)
    return replace(
        table,
        labels=labels,
        attributes=AttributeTable(descriptions, numbers),
        constraints=axioms.build_constraints(),
        false_frame=false_facts if len(false_facts) else None,
        prefixes=statements.prefixes,
    )


def read_rdf_rows(paths: Sequence[Path]) -> pd.DataFrame:
    """Return a row for each statement but annotations, as `read_rows` does; `line` counts statements."""
    frame = read_statements(paths).frame
    rows = _mark_problems(frame[ROLES], frame["is_synthetic"])
    rows.loc[frame["datatype"] != "", "problem"] = "literal"
    return rows[~frame["is_synthetic"] & ~find_annotation_statements(frame)].reset_index(drop=True)


def _mark_problems(facts: pd.DataFrame, is_synthetic: pd.Series) -> pd.DataFrame:
    """Add `line` and `problem`. A name is empty for `<>`, the document itself."""
    line = (~is_synthetic).cumsum().reindex(facts.index, fill_value=0)
    rows = facts.assign(problem="", line=line)
    rows.loc[(facts == "").any(axis=1), "problem"] = INCOMPLETE_ROW
    return rows
