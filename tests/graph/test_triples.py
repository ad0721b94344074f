"""The named batches against lists of tuples."""

from dataclasses import astuple, replace

import numpy as np
import pytest

from reasoner.graph.intervals import UNBOUNDED
from reasoner.graph.triples import Edges, MaskedEdges, QueryBatch, Triples, combine_with_relations


def create_random_triples(count=40):
    rng = np.random.default_rng(0)
    return Triples.from_array(rng.integers(4, size=(count, 3)), np.sort(rng.integers(2000, 2003, size=(count, 2))))


def create_random_queries(count=300):
    source, relation, masked_relation, masked_target, is_partial, target, year = np.random.default_rng(0).integers(
        2, size=(7, count)
    )
    mask = MaskedEdges(masked_relation, masked_target, is_partial.astype(bool))
    return QueryBatch(source, relation, mask, np.column_stack([year, year]), target)


def list_queries(queries):
    """Return each query as a tuple of all its values, with the directed relation first."""
    mask = () if queries.masked_edge is None else astuple(queries.masked_edge)
    columns = [queries.directed_relation, queries.source, *mask, queries.interval, queries.target]
    return list(map(tuple, np.column_stack([column for column in columns if column is not None]).tolist()))


def test_a_triple_has_a_forward_and_an_inverse_edge_that_convert_back_to_it():
    triples = create_random_triples()
    rows, edges = triples.to_array().tolist(), triples.to_bidirectional_edges()
    forward = [[head, 2 * relation, tail] for head, relation, tail in rows]
    inverse = [[tail, 2 * relation + 1, head] for head, relation, tail in rows]
    assert edges.to_array().tolist() == forward + inverse
    assert edges.reverse().to_array().tolist() == inverse + forward
    assert edges.to_triples().to_array().tolist() == rows * 2
    assert edges.reverse().to_triples().interval.tolist() == triples.interval.tolist() * 2


def test_edges_convert_to_queries_and_back():
    edges = create_random_triples().to_bidirectional_edges()
    queries = edges.to_queries()
    assert queries.target is None
    assert queries.to_array().tolist() == edges.to_array()[:, :2].tolist()
    np.testing.assert_equal(vars(queries.to_edges(edges.target)), vars(edges))


@pytest.mark.parametrize(("batch_class", "width"), [(Triples, 3), (Edges, 3), (QueryBatch, 2)])
@pytest.mark.parametrize("count", [0, 1, 3])
def test_an_array_converts_to_int64_columns_and_back(batch_class, width, count):
    array = np.arange(count * width, dtype=np.int32).reshape(count, width)
    batch = batch_class.from_array(array)
    assert len(batch) == count
    np.testing.assert_array_equal(batch.to_array(), array.astype(np.int64), strict=True)


@pytest.mark.parametrize("rows", [slice(5, 50, 3), slice(0), [7, 7, 0], np.arange(300) % 7 == 0])
def test_indexing_keeps_all_columns_aligned_including_the_mask(rows):
    queries = create_random_queries()
    all_rows = list_queries(queries)
    assert list_queries(queries[rows]) == [all_rows[index] for index in np.arange(len(queries))[rows]]


def test_concatenation_is_the_inverse_of_slicing():
    queries = create_random_queries()
    assert list_queries(QueryBatch.concatenate([queries[:9], queries[9:9], queries[9:]])) == list_queries(queries)


def test_concatenation_gives_undated_rows_unbounded_intervals_only_if_another_part_is_dated():
    dated = create_random_triples(3)
    undated = dated.with_interval(None)
    assert Triples.concatenate([undated, dated]).interval.tolist() == [list(UNBOUNDED)] * 3 + dated.interval.tolist()
    assert Triples.concatenate([undated, undated]).interval is None


def test_with_interval_broadcasts_one_interval_and_leaves_the_original_unchanged():
    triples = create_random_triples(3)
    original = triples.interval.tolist()
    assert triples.with_interval((1990, 1991)).interval.tolist() == [[1990, 1991]] * 3
    triples.with_interval(triples.interval).interval[:] = 0
    assert triples.interval.tolist() == original


@pytest.mark.parametrize("absent", [(), ("masked_edge",), ("interval",), ("masked_edge", "interval", "target")])
def test_deduplication_distinguishes_every_column_and_sorts_by_directed_relation(absent):
    queries = replace(create_random_queries(), **dict.fromkeys(absent))
    distinct, index = queries.deduplicate()
    assert sorted(list_queries(distinct)) == sorted(set(list_queries(queries)))
    assert list_queries(distinct[index]) == list_queries(queries)
    assert distinct.directed_relation.tolist() == sorted(distinct.directed_relation)


def test_each_pair_is_combined_with_every_relation_in_order():
    triples = combine_with_relations(np.array([4, 6]), np.array([5, 7]), 3)
    expected = [[head, relation, head + 1] for head in (4, 6) for relation in range(3)]
    assert triples.to_array().tolist() == expected
