"""A two-tower model of entity texts, with a learned lexical score. It needs no triple of the entities it scores."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from reasoner.config.models import TextConfig
from reasoner.graph.sizes import Sizes
from reasoner.runtime.arrays import compute_offsets
from reasoner.text.index import (
    EARLINESS,
    ENDS_PHRASE,
    FIELD_COUNT,
    NAME_FRACTION,
    TERM_TYPE_COUNT,
    TF_IDF,
    TermIndex,
)

BAG_COUNT = 3  # the name, the whole text, and the start of the description
INITIAL_SCALE = 10.0  # of the cosine
PRETRAINED_SCALE = 3.0
TERM_DROPOUT = 0.1


class TextBatch(NamedTuple):
    """The inputs of some entities."""

    rows: Tensor  # (row_count,) the distinct rows of the term table that they use
    term: Tensor  # (weight_count,) into `rows`
    weight: Tensor  # (weight_count,)
    offsets: Tensor  # (BAG_COUNT * entity_count,) the start of each bag
    pretrained: Tensor  # (entity_count, pretrained_dim)


def build_text_batch(index: TermIndex, term_rows: np.ndarray, pretrained: np.ndarray) -> TextBatch:
    """Return the inputs of all entities of `index`. `term_rows` (term_count,) is -1 for a term without a vector."""
    entries, has_row = index.entries, term_rows >= 0
    fields = entries.weights
    lead = fields[:, TF_IDF] * (fields[:, EARLINESS] + fields[:, ENDS_PHRASE])
    weight = np.stack([fields[:, NAME_FRACTION], fields[:, TF_IDF], lead]) * has_row[entries.term]
    bag, entry = np.nonzero(weight)
    bag_sizes = np.bincount(
        bag * index.entity_count + index.entry_entity[entry], minlength=BAG_COUNT * index.entity_count
    )
    term, offsets = (np.cumsum(has_row) - 1)[entries.term[entry]], compute_offsets(bag_sizes)[:-1]
    arrays = term_rows[has_row], term, weight[bag, entry], offsets, pretrained.astype(np.float32)
    return TextBatch(*map(torch.from_numpy, arrays))


class TextRetriever(nn.Module):
    def __init__(self, sizes: Sizes, config: TextConfig, pretrained_dim: int) -> None:
        super().__init__()
        dim, relation_count = config.dim, 2 * sizes.relations
        self.terms = nn.Parameter(0.1 * torch.randn(config.terms, dim))
        self.bag_gates = nn.Parameter(torch.ones(BAG_COUNT, 1, dim) / BAG_COUNT)
        self.mix = nn.Linear(BAG_COUNT * dim + pretrained_dim, dim, bias=False)
        self.gate = nn.Parameter(torch.ones(relation_count, dim))
        self.shift = nn.Parameter(torch.zeros(relation_count, dim))
        self.hidden_shift = nn.Parameter(0.5 * torch.randn(relation_count, 2 * dim))
        self.hidden, self.output = nn.Linear(dim, 2 * dim), nn.Linear(2 * dim, dim)
        self.log_scale = nn.Parameter(torch.full((relation_count, 1), np.log(INITIAL_SCALE)))
        self.shared_form = nn.Parameter(torch.zeros(TERM_TYPE_COUNT, FIELD_COUNT, FIELD_COUNT))
        self.relation_forms = nn.Parameter(torch.zeros(relation_count, *self.shared_form.shape))

    @property
    def forms(self) -> Tensor:
        """By directed relation, the bilinear forms of `add_term_scores`."""
        return self.shared_form + self.relation_forms

    def embed_entities(self, batch: TextBatch, is_sparse: bool = False) -> Tensor:
        """Return unit vectors (entity_count, dim). With `is_sparse`, the term table gets a sparse gradient."""
        batch = TextBatch(*(tensor.to(self.terms.device) for tensor in batch))
        terms = F.embedding(batch.rows, self.terms, sparse=is_sparse)
        weight = F.dropout(batch.weight, TERM_DROPOUT, self.training)
        bags = F.embedding_bag(batch.term, terms, batch.offsets, mode="sum", per_sample_weights=weight)
        bags = bags.unflatten(0, (BAG_COUNT, -1))
        inputs = torch.cat([*bags, PRETRAINED_SCALE * batch.pretrained], dim=1)
        return F.normalize((bags * self.bag_gates).sum(0) + self.mix(inputs))

    def embed_queries(self, source: Tensor, directed_relation: Tensor) -> Tensor:
        """Return (n, dim), whose dot product with an entity's vector is the dense part of its score."""
        gate, shift, hidden_shift, log_scale = (
            table.index_select(0, directed_relation)
            for table in (self.gate, self.shift, self.hidden_shift, self.log_scale)
        )
        source = source * source.shape[1] ** 0.5
        queries = source * gate + shift + self.output(F.relu(self.hidden(source) + hidden_shift))
        return F.normalize(queries) * log_scale.exp()
