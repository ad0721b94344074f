"""Directories of split files, with names or with OpenKE ids."""

import pytest

from reasoner.errors import ReasonerError
from reasoner.io.split_directories import read_split_directory

ID_MAPS = {"entity2id": "a\t0\nb\t1\n", "relation2id": "r\t0\n"}


def read_splits(directory, **files):
    for stem, text in files.items():
        (directory / f"{stem}.txt").write_text(text)
    return {split: table.frame.to_numpy().tolist() for split, table in read_split_directory(directory).items()}


@pytest.mark.parametrize("count_line", ["", "2\r\n"])
def test_openke_ids_may_be_non_consecutive_and_the_count_line_is_optional(tmp_path, count_line):
    files = {"entity2id": "Ada M\t7\nLyon\t1\n", "relation2id": "in\t4\nof\t1\n", "train2id": "7 1 4\n1 7 1\n"}
    splits = read_splits(tmp_path, **{stem: count_line + text for stem, text in files.items()})
    assert splits == {"train": [["Ada M", "in", "Lyon"], ["Lyon", "of", "Ada M"]]}


def test_relation_names_determine_the_column_order_of_all_splits(tmp_path):
    splits = read_splits(tmp_path, **ID_MAPS, train="a\tb\tr\n", dev="b\ta\tr\n", test="")
    assert splits == {"train": [["a", "r", "b"]], "valid": [["b", "r", "a"]]}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (ID_MAPS | {"train2id": "0 9 0\n"}, "the tail 9 is not an id in entity2id"),
        (ID_MAPS | {"entity2id": "a\t0\nb\t0\n", "train2id": "0 0 0\n"}, "line 2: expected .* a unique integer id"),
        ({"train2id": "0 1 0\n"}, "train2id contains only ids"),
        ({"facts": "a\tr\tb\n"}, r"no train file among its files \(facts.txt\)"),
        ({"train": "a\tr\tb\n", "training": "a\tr\tb\n"}, "train.txt, training.txt have the same role"),
    ],
)
def test_invalid_directory_is_rejected_with_its_cause(tmp_path, files, message):
    with pytest.raises(ReasonerError, match=message):
        read_splits(tmp_path, **files)
