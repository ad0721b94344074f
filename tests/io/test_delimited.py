"""Encoding detection and quoting in delimited text."""

import random
from pathlib import Path

import pytest

from reasoner.errors import ReasonerError
from reasoner.graph.loading import load_dataset
from reasoner.io.delimited import parse_delimited_text

INPUT_DIRECTORY = Path(__file__).parent / "inputs" / "faults"
ASCII_PREFIX = "head,relation,tail\n" + "Ada Moreau,lives in,Lyon\n" * 60_000


def read_entities(path):
    return set(load_dataset(path, columns="hrt", valid=0, test=0).entities)


@pytest.mark.parametrize("name", ["utf8_greek.csv", "utf8_units.csv", "ascii_with_escape.csv"])
def test_utf8_samples_keep_their_names(name):
    lines = (INPUT_DIRECTORY / name).read_text(encoding="utf-8").removeprefix("head,relation,tail\n").splitlines()
    assert read_entities(INPUT_DIRECTORY / name) == {entity for line in lines for entity in line.split(",")[::2]}


def test_random_utf8_names_round_trip(tmp_path):
    generator, path = random.Random(0), tmp_path / "facts.tsv"
    alphabets = ["αβγκ", "±°µ®", "éßñü", "ЖдЯ", "北京東", "😀𝔸", "\x1b\x01\x7f", "–’€", "אב", "+-~{"]
    for _ in range(120):
        alphabet = "IL-1" + "".join(generator.sample(alphabets, generator.randint(1, 2)))
        names = ["x" + "".join(generator.choices(alphabet, k=generator.randint(1, 5))) for _ in range(4)]
        path.write_bytes(f"{names[0]}\tbinds\t{names[1]}\n{names[2]}\tbinds\t{names[3]}\n".encode())
        assert read_entities(path) == set(names)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8", ["IL-1β", "±2 °C"]),
        ("cp1252", ["José Müller", "Zürich"]),
        ("gb18030", ["中山靖王刘胜的后代", "蜀汉的开国皇帝刘备"]),
        ("utf-16-le", ["José Müller", "Zürich"]),
        ("utf-16-be", ["José Müller", "Zürich"]),
        ("utf-32", ["IL-1β", "±2 °C"]),
    ],
)
def test_encoding_is_detected_after_a_long_ascii_prefix(tmp_path, encoding, names):
    path = tmp_path / "facts.csv"
    path.write_bytes(f"{ASCII_PREFIX}{names[0]},lives in,{names[1]}\n".encode(encoding))
    assert read_entities(path) == {"Ada Moreau", "Lyon", *names}


def test_invalid_byte_late_in_a_utf8_file_is_reported_with_its_line(tmp_path):
    path = tmp_path / "facts.csv"
    path.write_bytes(f"José,lives in,Lyon\n{ASCII_PREFIX}".encode() + b"Ren\xe9,lives in,Lyon\n")
    with pytest.raises(ReasonerError, match=r"line 60003: .*invalid utf-8"):
        read_entities(path)


@pytest.mark.parametrize("line_count", [1, 10_000])
def test_ascii_text_has_no_encoding_note(line_count):
    assert parse_delimited_text(b"person1\tterm2\tperson3\n" * line_count, "facts.tsv").notes == ()


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_of_ascii_characters_needs_no_byte_order_mark(encoding):
    table = parse_delimited_text(("Ada Moreau,lives in,Lyon\n" * 20).encode(encoding), "facts.csv")
    assert table.get_row(19) == ["Ada Moreau", "lives in", "Lyon"]


@pytest.mark.parametrize("name", ["1 Main St\nLyon, Rhone, France", "a\tb\tc"])
def test_quoted_name_with_separators_is_one_entity(tmp_path, name):
    path = tmp_path / "facts.csv"
    path.write_text("head,relation,tail\n" + "".join(f'{head},lives at,"{name}"\n' for head in "ABC"))
    assert load_dataset(path, valid=0, test=0).entities == ["A", "B", "C", name]
