import numpy as np

from reasoner.paths.candidates import interleave_tables


def test_interleaved_tables_alternate_and_drop_duplicates():
    assert interleave_tables([np.array([[5, 3, -1]]), np.array([[3, 9, 5]])], 4).tolist() == [[5, 3, 9, -1]]


def test_tables_are_interleaved_in_proportion_to_their_widths():
    tables = [np.array([[0, 1, 2, 3]]), np.empty((1, 0), np.int64), np.array([[10, 11]])]
    assert interleave_tables(tables, 6).tolist() == [[0, 10, 1, 2, 11, 3]]
