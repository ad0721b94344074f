"""Splits names and descriptions into words, in any script, and recognises the names that are opaque ids."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from reasoner.graph.attributes import EntityAttributes
from reasoner.graph.csr import cache_per_graph
from reasoner.runtime.arrays import index_within_segments

MAX_CHARACTERS, MAX_WORDS = 1000, 64  # of one text; the rest is not read
SAMPLE_SIZE = 2000  # entities that decide whether a graph has text
MIN_TEXT_FRACTION = 0.1  # of the entities; with less, hardly any triple has text at both ends
MIN_ID_PATTERN_FRACTION, MIN_ID_PATTERN_COUNT = 0.02, 3  # names that differ only in a number, as "person 12", are ids
CLAUSE_BREAK = "."  # the word that stands for any punctuation between clauses

# RE2 syntax. Each character of a script without spaces is a word, and the index adds pairs of adjacent words.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_NON_WORD = r"[^\p{L}\p{M}\p{N}]+"
_CODE = r"[A-Za-z0-9]*[0-9][A-Za-z0-9]*"
_PREFIXED_CODE = rf"^(\S*[:/#|])?{_CODE}$|^(\S*[:/#|]|[a-z]\.)[0-9][a-z0-9_]{{0,8}}$"
_NAMESPACE = r"^<?[A-Za-z][A-Za-z0-9+.-]*://\S*[/#]([^/#\s]+)/?>?$"


class Words(NamedTuple):
    vocabulary: list[str]
    text_index: np.ndarray  # (word_count,) ascending
    word: np.ndarray  # (word_count,) into `vocabulary`
    position: np.ndarray  # (word_count,) within the text


def extract_name_texts(names: Sequence[str], reference_count: int) -> list[str]:
    """Return each name as words with spaces between them, or "" for an opaque id.

    The first `reference_count` names decide which patterns are ids.
    """
    local = pc.replace_substring_regex(pa.array(names, pa.large_string()), _NAMESPACE, r"\1")
    if pc.any(pc.match_substring(local, "%")).as_py():
        local = pa.array(map(unquote, local.to_pylist()), pa.large_string())
    is_code = pc.or_(pc.match_substring_regex(local, _PREFIXED_CODE), pc.starts_with(local, "_:"))
    spaced = _replace_patterns(local, {_NON_WORD: " "})
    without_codes = _replace_patterns(spaced, {rf"\b{_CODE}\b": "0", "0( 0)+": "0"})
    has_code = pc.match_substring(without_codes, "0").to_numpy(zero_copy_only=False)
    patterns = pc.utf8_trim_whitespace(without_codes).dictionary_encode()
    pattern = patterns.indices.to_numpy()
    counts = np.bincount(pattern[:reference_count], minlength=len(patterns.dictionary))
    is_id_pattern = counts >= max(MIN_ID_PATTERN_FRACTION * reference_count, MIN_ID_PATTERN_COUNT)
    is_id_pattern |= pc.equal(patterns.dictionary, "0").to_numpy(zero_copy_only=False)
    texts = _replace_patterns(spaced, {r"(\p{Ll})(\p{Lu})": r"\1 \2", r"(\p{Lu})(\p{Lu}\p{Ll}{2})": r"\1 \2"})
    is_opaque = pc.or_(is_code, pa.array(has_code & is_id_pattern[pattern]))
    return pc.if_else(is_opaque, "", pc.utf8_trim_whitespace(texts)).to_pylist()


def split_words(texts: Sequence[str]) -> Words:
    """Return the lowercase words of `texts`."""
    array = pc.utf8_slice_codeunits(pa.array(texts, pa.large_string()), 0, MAX_CHARACTERS)
    replacements = {
        r"[,;:()!?。、]|\.\s": CLAUSE_BREAK * 2,
        r"[^\p{L}\p{M}\p{N}.]+": " ",
        r"\.{2,}": "\t",
        r"\.": " ",
        "\t": f" {CLAUSE_BREAK} ",
        f"({_UNSPACED})": r" \1 ",
    }
    array = _replace_patterns(pc.utf8_lower(pc.utf8_normalize(array, "NFKC")), replacements)
    lists = pc.ascii_split_whitespace(array)
    words = pc.list_flatten(lists)
    is_word = pc.not_equal(words, "")
    text_index = pc.list_parent_indices(lists).filter(is_word).to_numpy()
    encoded, position = words.filter(is_word).dictionary_encode(), index_within_segments(text_index)
    is_read = position < MAX_WORDS
    word = encoded.indices.to_numpy().astype(np.int64)
    return Words(encoded.dictionary.to_pylist(), text_index[is_read], word[is_read], position[is_read])


@cache_per_graph
def get_name_texts(attributes: EntityAttributes, trained_count: int) -> list[str]:
    """Return `extract_name_texts` of all entities."""
    return extract_name_texts(attributes.names, trained_count)


def read_entity_words(attributes: EntityAttributes, entities: np.ndarray, trained_count: int) -> list[list[list[str]]]:
    """Return, for each of `entities`, the words of its name and those of its description."""
    columns = get_name_texts(attributes, trained_count), attributes.descriptions
    words = split_words([column[entity] for entity in entities.tolist() for column in columns])
    result: list[list[list[str]]] = [[[], []] for _ in entities]
    for text_index, word in zip(words.text_index.tolist(), words.word.tolist(), strict=True):
        result[text_index // 2][text_index % 2].append(words.vocabulary[word])
    return result


def has_text(attributes: EntityAttributes, entity_count: int, requires_shared_words: bool) -> bool:
    """Return whether enough of the first `entity_count` entities have a description, or a name that is not an id.

    Without a pretrained encoder, a word says nothing unless several entities share it.
    """
    sample = attributes.entities[: entity_count : max(entity_count // SAMPLE_SIZE, 1)]
    names = extract_name_texts([attributes.labels.get(entity, entity) for entity in sample], len(sample))
    descriptions = attributes.table.descriptions
    words = split_words([f"{name} {descriptions.get(entity, '')}" for entity, name in zip(sample, names, strict=True)])
    word, entity = np.unique([words.word, words.text_index], axis=1)
    if requires_shared_words:
        entity = entity[np.bincount(word)[word] > 1]
    return len(np.unique(entity)) > MIN_TEXT_FRACTION * len(sample)


def _replace_patterns(array: pa.Array, replacements: dict[str, str]) -> pa.Array:
    for pattern, replacement in replacements.items():
        array = pc.replace_substring_regex(array, pattern, replacement)
    return array
