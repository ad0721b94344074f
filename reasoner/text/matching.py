"""A learned lexical score: the sum, over the terms that two entities share, of a bilinear form of their fields."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from reasoner.runtime.arrays import expand_ranges
from reasoner.runtime.kernels import kernel
from reasoner.text.index import FIELD_COUNT, Entries, Postings, TermIndex

_vectorized_kernel = partial(kernel, fastmath={"reassoc", "contract"})  # lets the sums use SIMD


def add_term_scores(scores: Tensor, index: TermIndex, source: np.ndarray, forms: Tensor) -> Tensor:
    """Add the lexical score of each `source` (n,) with each entity to `scores` (n, m), in place and differentiably.

    `forms` is (n, TERM_TYPE_COUNT, FIELD_COUNT, FIELD_COUNT). Entities from m on are skipped.
    """
    entries, start = index.entries, index.entries.offsets[source]
    row, entry = expand_ranges(start, entries.offsets[source + 1] - start)
    device, form_index = scores.device, row * forms.shape[1] + entries.term_type[entry]
    queries = row, form_index, entry, entries, index.postings
    return _TermScores.apply(scores.cpu(), forms.flatten(0, 1).float().cpu(), queries).to(device)


class _TermScores(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, scores: Tensor, forms: Tensor, queries: tuple[Any, ...]) -> Tensor:
        context.queries, context.shape = queries, forms.shape
        context.mark_dirty(scores)
        _add_scores(scores.detach().numpy(), forms.detach().contiguous().numpy(), *queries)
        return scores

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        form_gradient = torch.zeros(context.shape)
        _add_form_gradient(gradient.contiguous().numpy(), form_gradient.numpy(), *context.queries)
        return gradient, form_gradient, None


@_vectorized_kernel
def _add_scores(
    scores: np.ndarray,
    forms: np.ndarray,
    rows: np.ndarray,
    form_index: np.ndarray,
    query_entries: np.ndarray,
    entries: Entries,
    postings: Postings,
) -> None:
    weights, term, (offsets, entity, posted_entry) = entries.weights, entries.term, postings
    coefficients = np.empty(FIELD_COUNT, np.float32)
    for index, entry in enumerate(query_entries):
        coefficients[:] = 0
        form, row_scores = forms[form_index[index]], scores[rows[index]]
        for field in range(FIELD_COUNT):
            for other in range(FIELD_COUNT):
                coefficients[other] += weights[entry, field] * form[field, other]
        for posting in range(offsets[term[entry]], offsets[term[entry] + 1]):
            # Unsigned indices skip numba's wraparound check.
            target, other_entry = np.uint64(entity[np.uint64(posting)]), np.uint64(posted_entry[np.uint64(posting)])
            if target < len(row_scores):
                total = np.float32(0)
                for other in range(FIELD_COUNT):
                    total += coefficients[other] * weights[other_entry, other]
                row_scores[target] += total


@_vectorized_kernel
def _add_form_gradient(
    gradient: np.ndarray,
    form_gradient: np.ndarray,
    rows: np.ndarray,
    form_index: np.ndarray,
    query_entries: np.ndarray,
    entries: Entries,
    postings: Postings,
) -> None:
    weights, totals = entries.weights, np.empty(FIELD_COUNT, np.float32)
    for index, entry in enumerate(query_entries):
        totals[:] = 0
        for posting in range(postings.offsets[entries.term[entry]], postings.offsets[entries.term[entry] + 1]):
            if postings.entity[posting] < gradient.shape[1]:
                for other in range(FIELD_COUNT):
                    weight = weights[postings.entry[posting], other]
                    totals[other] += gradient[rows[index], postings.entity[posting]] * weight
        for field in range(FIELD_COUNT):
            for other in range(FIELD_COUNT):
                form_gradient[form_index[index], field, other] += weights[entry, field] * totals[other]


@_vectorized_kernel
def score_term_pairs(
    entries: Entries, forms: np.ndarray, source: np.ndarray, directed_relation: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """Return (n,): the score that `add_term_scores` gives each edge. `forms` has one row for each directed relation."""
    offsets, term, term_type, weights, is_posted = entries
    scores = np.zeros(len(source), np.float32)
    for pair in range(len(source)):
        entry, other = offsets[source[pair]], offsets[target[pair]]
        while entry < offsets[source[pair] + 1] and other < offsets[target[pair] + 1]:
            if term[entry] == term[other] and is_posted[other]:
                form = forms[directed_relation[pair], term_type[entry]]
                for field in range(FIELD_COUNT):
                    for other_field in range(FIELD_COUNT):
                        scores[pair] += weights[entry, field] * form[field, other_field] * weights[other, other_field]
            entry, other = entry + (term[entry] <= term[other]), other + (term[other] <= term[entry])
    return scores
