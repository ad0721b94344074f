import pytest

from reasoner.graph.attributes import AttributeTable, EntityAttributes
from reasoner.text.words import MAX_WORDS, extract_name_texts, has_text, split_words


def list_words(text):
    words = split_words([text])
    return [words.vocabulary[word] for word in words.word]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("http://example.org/onto#ChiefExecutive", "Chief Executive"),
        ("https://example.org/resource/S%C3%A3o_Paulo", "São Paulo"),
        ("<Marie_Curie>", "Marie Curie"),
        ("amino_acid", "amino acid"),
        ("parseHTMLDocument", "parse HTML Document"),
        ("Apollo 11", "Apollo 11"),
        ("刘备", "刘备"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
    ],
)
def test_a_name_is_split_into_words(name, expected):
    assert extract_name_texts([name], 1) == [expected]


@pytest.mark.parametrize(
    "name",
    [
        "Q42",
        "/m/06rf7",
        "/m/0cj_v7",
        "00590383",
        "DB00945",
        "Gene::7157",
        "orders:17",
        "http://www.wikidata.org/entity/Q42",
        "550e8400-e29b-41d4-a716-446655440000",
        "_:anonymous",
        "12.50",
    ],
)
def test_an_opaque_id_has_no_text(name):
    assert extract_name_texts([name], 1) == [""]


def test_names_that_differ_only_in_a_number_are_ids():
    names = [f"entity_{index}" for index in range(50)] + ["Apollo 11", "entity_99"]
    assert [text for text in extract_name_texts(names, 51) if text] == ["Apollo 11"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A red fox; of the U.S.", ["a", "red", "fox", ".", "of", "the", "u", "s"]),
        ("蜀汉的皇帝 Liu", ["蜀", "汉", "的", "皇", "帝", "liu"]),
        ("Cafe\u0301\tＡＢ", ["café", "ab"]),
        ("", []),
    ],
)
def test_a_text_is_split_into_normalized_words(text, expected):
    assert list_words(text) == expected


def test_only_the_start_of_a_long_text_is_read():
    assert len(list_words("word " * 100_000)) == MAX_WORDS


def test_a_graph_has_text_if_its_training_entities_have_common_words():
    ids = [f"Q{index}" for index in range(20)]
    described = AttributeTable(dict.fromkeys(ids[10:], "a river"))
    assert not has_text(EntityAttributes(ids), 20, False)
    assert has_text(EntityAttributes(ids, table=described), 20, True)
    assert not has_text(EntityAttributes(ids, table=described), 10, True)
    distinct = EntityAttributes(["Norway", "Chile", "Kenya"])
    assert has_text(distinct, 3, False)
    assert not has_text(distinct, 3, True)
