"""Reads RDF literals as labels, descriptions and numeric attributes. Each function takes `STATEMENT_COLUMNS`."""

import numpy as np
import pandas as pd

from reasoner.graph.attributes import NumericAttribute
from reasoner.io.cell_values import parse_dates
from reasoner.io.prefixes import DUBLIN_CORE, RDF, RDFS, SCHEMA_ORG, SKOS, XSD, get_local_name

# In order of precedence. After them come the properties of any namespace that have one of `_LABEL_NAMES`.
_LABEL_PROPERTIES = [
    f"{RDFS}label",
    f"{SKOS}prefLabel",
    *(f"{namespace}name" for namespace in SCHEMA_ORG),
    "http://xmlns.com/foaf/0.1/name",
    *(f"{namespace}title" for namespace in DUBLIN_CORE),
    "http://www.w3.org/2006/vcard/ns#fn",
]
_LABEL_NAMES = {"name", "fullname", "displayname", "hasname", "label", "preflabel", "title"}
_DESCRIPTION_NAMES = {"description", "definition", "comment", "abstract", "summary"}
TEXT_TYPES = {f"{RDF}langString", f"{RDF}dirLangString", f"{XSD}string", f"{XSD}normalizedString", f"{XSD}token"}
_DATE_TYPES = {XSD + name for name in ("date", "dateTime", "dateTimeStamp", "gYear", "gYearMonth")}
_DATE_TYPES |= {namespace + name for namespace in SCHEMA_ORG for name in ("Date", "DateTime")}
_NUMBER_TYPE = rf"{XSD}(decimal|double|float|(\w+I|i)nteger|(?i:(unsigned)?(long|int|short|byte)))"
_ZONE_AFTER_DATE = r"^(-?\d{4,}(?:-\d\d){0,2}?)(?:Z|[+-]\d\d:\d\d)$"


def extract_texts(literals: pd.DataFrame) -> tuple[dict[str, str], dict[str, str]]:
    """Return each subject's label and description.

    English and untagged literals are preferred. A description joins the other texts, in one language per property.
    """
    texts = literals[literals["datatype"].isin(TEXT_TYPES)]
    texts = texts.assign(tail=texts["tail"].str.strip(), language=texts["language"].str.replace("-.*", "", regex=True))
    texts = texts[texts["tail"] != ""]
    ranks = {relation: _rank_text_property(relation) for relation in texts["relation"].unique()}
    texts = texts.assign(language=texts["language"].str.lower().replace("", "en"), rank=texts["relation"].map(ranks))
    texts = texts.assign(is_foreign=texts["language"] != "en").sort_values(["is_foreign", "rank"], kind="stable")
    labels = texts[texts["rank"] <= len(_LABEL_PROPERTIES)].drop_duplicates("head")
    is_preferred = texts["language"] == texts.groupby(["head", "relation"])["language"].transform("first")
    parts = texts[is_preferred].drop_duplicates(["head", "tail"]).drop(labels.index, errors="ignore")
    parts = parts.iloc[np.argsort(parts["rank"].to_numpy() != len(_LABEL_PROPERTIES) + 1, kind="stable")]
    descriptions: dict[str, list[str]] = {}
    for head, text in zip(parts["head"].tolist(), parts["tail"].tolist(), strict=True):
        descriptions.setdefault(head, []).append(text)
    return (
        dict(zip(labels["head"].tolist(), labels["tail"].tolist(), strict=True)),
        {head: "; ".join(items) for head, items in descriptions.items()},
    )


def extract_numbers(literals: pd.DataFrame) -> tuple[dict[str, NumericAttribute], int]:
    """Return an attribute for each property, with each subject's first valid value, and the number of valid values.

    A property that has both dates and numbers is of the more frequent kind.
    """
    is_date = literals["datatype"].isin(_DATE_TYPES).to_numpy(bool)
    is_number = literals["datatype"].str.fullmatch(_NUMBER_TYPE).to_numpy(bool)
    values = np.full(len(literals), np.nan)
    values[is_number] = pd.to_numeric(literals["tail"][is_number].to_numpy(object), errors="coerce")
    if is_date.any():
        values[is_date] = parse_dates(literals["tail"][is_date].str.replace(_ZONE_AFTER_DATE, r"\1", regex=True))
    attributes, value_count = {}, 0
    for relation, rows in literals.assign(value=values, is_date=is_date)[np.isfinite(values)].groupby("relation"):
        has_dates = bool(rows["is_date"].mean() >= 0.5)
        rows = rows[rows["is_date"] == has_dates]
        first = rows.drop_duplicates("head")
        by_entity = dict(zip(first["head"].tolist(), first["value"].tolist(), strict=True))
        attributes[str(relation)], value_count = NumericAttribute(by_entity, has_dates), value_count + len(rows)
    return attributes, value_count


def _rank_text_property(relation: str) -> int:
    """Return the precedence of a label property; then come description properties, and then all others."""
    if relation in _LABEL_PROPERTIES:
        return _LABEL_PROPERTIES.index(relation)
    name = get_local_name(relation).lower().replace("_", "")
    return len(_LABEL_PROPERTIES) + (0 if name in _LABEL_NAMES else 1 if name in _DESCRIPTION_NAMES else 2)
