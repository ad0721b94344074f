"""Gives names that look the same one spelling: composed accents (NFC), plain spaces and no invisible characters."""

import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

# No-break spaces become spaces. The zero-width space, the word joiner and the byte-order mark are removed.
_REPLACEMENTS = str.maketrans("\u00a0\u2007\u202f", "   ", "\u200b\u2060\ufeff")


def normalize_name(name: str) -> str:
    return unicodedata.normalize("NFC", name.translate(_REPLACEMENTS)).strip()


def normalize_names(names: pa.Array) -> pa.Array:
    """Return `normalize_name` of each of the trimmed `names`. Only the distinct non-ASCII ones are visited."""
    is_non_ascii = pc.invert(pc.string_is_ascii(names))
    encoded = names.filter(is_non_ascii).dictionary_encode()
    distinct = encoded.dictionary.to_pylist()
    normalized = list(map(normalize_name, distinct))
    if normalized == distinct:
        return names
    return pc.replace_with_mask(names, is_non_ascii, pa.array(normalized, names.type).take(encoded.indices))
