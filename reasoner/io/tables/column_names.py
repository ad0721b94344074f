"""What the name of a column or of a table says about its content."""

import re

from reasoner.io.headers import normalize_header

KEY_WORDS = {"id", "key", "code", "no", "nr", "num", "number", "ref", "fk", "pk", "uuid", "guid"}
_TABLE_AFFIXES = {"tbl", "table", "dim", "fact", "dbo", "public", "dataset", "data", "list"}
_WORD_BOUNDARY = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ATTACHED_ID = re.compile(r"(?<=[a-z]{3})(?<!val)(?<!uu)(?<!gu)(?<!pa)(?<!gr)id$")  # customerid, but not invalid
_PLURAL_ENDINGS = {r"ies$": "y", r"ie$": "y", r"(?<=ss|sh|ch|us)es$|(?<=x)es$|(?<![su])s$": "", r"(?<=us|ch)e$": ""}


def normalize_identifier(name: str) -> str:
    """As `normalize_header`, but a name of only punctuation, such as "#", is unchanged."""
    return normalize_header(name) or name


def split_name(name: str) -> list[str]:
    """Return the lowercase words of a name, in a form that is the same for singular and plural."""
    words = _ATTACHED_ID.sub(" id", " ".join(_WORD_BOUNDARY.split(name)).casefold()).split()
    for pattern, replacement in _PLURAL_ENDINGS.items():
        words = [re.sub(pattern, replacement, word) or word for word in words]
    return words


def is_key_name(name: str) -> bool:
    return not KEY_WORDS.isdisjoint(split_name(name)[-1:] + [word for word in split_name(name)[:1] if word == "id"])


def get_column_stem(name: str) -> list[str]:
    """Return the words that say what a column identifies: ["ship", "region"] for ShipRegionID."""
    return [word for word in split_name(name) if word not in KEY_WORDS and word != "name"]


def get_table_stem(name: str) -> list[str]:
    words = split_name(name)
    return [word for word in words if word not in _TABLE_AFFIXES] or words


def has_final_stem(words: list[str], stem: list[str]) -> bool:
    """Return whether the last of `words` spell `stem`, however either is split into words."""
    return bool(stem) and any("".join(words[start:]) == "".join(stem) for start in range(len(words)))
