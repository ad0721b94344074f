"""Builds the input of `NeighborhoodEncoder`."""

import numpy as np
import torch

from reasoner.graph.csr import Graph
from reasoner.nn.batch import NeighborhoodBatch
from reasoner.paths.candidates import CandidateLists
from reasoner.paths.links import find_direct_links
from reasoner.paths.masking import get_masked_relations
from reasoner.paths.missing_answers import get_missing_answer_estimator
from reasoner.runtime.arrays import compute_offsets, expand_ranges


def build_neighborhood_batch(graph: Graph, lists: CandidateLists, relation_count: int) -> NeighborhoodBatch:
    """Return the signatures and links of each pair, for a model that knows the first `relation_count` relations."""
    signatures, queries = get_missing_answer_estimator(graph).signatures, lists.pair_queries
    known_count, type_offset = 2 * relation_count, graph.directed_relation_count
    ends = np.column_stack([queries.source, lists.candidate])
    masked = get_masked_relations(queries, ends)
    # One bag for each distinct entity and mask.
    base = type_offset + 1
    keys = (ends * base + masked[0] + 1) * base + masked[1] + 1
    _, first, bag_index = np.unique(keys.ravel(), return_index=True, return_inverse=True)
    entity, masked = ends.ravel()[first], masked.reshape(2, -1)[:, first]
    bag, index = expand_ranges(signatures.indptr[entity], signatures.indptr[entity + 1] - signatures.indptr[entity])
    attribute = signatures.indices[index].astype(np.int64)
    edge_count = signatures.data[index] - (attribute == masked[:, bag]).sum(axis=0)
    is_type = attribute >= type_offset
    is_kept = (edge_count > 0) & ((attribute < known_count) | is_type)
    attribute = np.where(is_type, attribute - type_offset + known_count, attribute)[is_kept]
    bag_size = np.bincount(bag[is_kept], minlength=len(entity))
    weight = ((1 + np.log(edge_count[is_kept]) / 2) / np.sqrt(bag_size[bag[is_kept]])).astype(np.float32)
    link_pair, link_relation = find_direct_links(graph, lists)
    is_known = link_relation < known_count
    bags = bag_index.reshape(-1, 2), compute_offsets(bag_size)[:-1], attribute, weight
    return NeighborhoodBatch(*map(torch.from_numpy, (*bags, link_pair[is_known], link_relation[is_known])))
