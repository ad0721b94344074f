"""Token embeddings, the BiLSTM, and the path encoder that contains it."""

import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pack_padded_sequence

from reasoner.graph.sizes import Sizes
from reasoner.nn.bilstm import BiLSTM
from reasoner.nn.path_encoder import PathEncoder
from reasoner.nn.tokens import TokenEmbedding


def test_untyped_entity_has_its_own_vector():
    sizes = Sizes(entities=5, relations=2, facts=9, type_sets=np.array([[-1], [0]]), bins=np.empty(0))
    embedding = TokenEmbedding(sizes, 3, use_entity_tokens=True)
    token = embedding.get_entity_tokens(np.array([0, 1, 0, 0, 0]))
    sequences = torch.tensor([[token[4], 3, token[1], 0, token[2]], [token[2], 1, token[4], -1, -1]])
    vectors, length = embedding(sequences)
    entities = embedding.entities
    assert length.tolist() == [5, 3]
    torch.testing.assert_close(vectors[0, ::2], torch.stack([entities[4], embedding.types[1], entities[2]]))
    torch.testing.assert_close(vectors[1, :3], torch.stack([entities[2], embedding.relations[1], entities[4]]))


@pytest.mark.parametrize(("filter_count", "lstm_dim"), [(5, 6), (0, 6), (5, 0)])
def test_padding_does_not_change_path_vectors(filter_count, lstm_dim):
    torch.manual_seed(0)
    encoder, length = PathEncoder(4, filter_count, lstm_dim), torch.tensor([3, 7, 1, 5])
    vectors = torch.randn(4, 9, 4) * (torch.arange(9) < length[:, None])[..., None]
    unpadded = [encoder(vectors[row : row + 1, :size], length[row : row + 1]) for row, size in enumerate(length)]
    torch.testing.assert_close(encoder(vectors, length), torch.cat(unpadded))


def test_bilstm_final_states_match_the_packed_lstm():
    torch.manual_seed(0)
    lstm, vectors, length = BiLSTM(5, 3), torch.randn(6, 8, 5), torch.tensor([3, 7, 1, 5, 7, 3])
    _, (states, _) = lstm(pack_padded_sequence(vectors, length, batch_first=True, enforce_sorted=False))
    torch.testing.assert_close(lstm.compute_final_states(vectors, length), torch.cat(list(states), dim=1))
