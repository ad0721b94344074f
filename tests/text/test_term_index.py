import numpy as np
import pytest
import torch

from reasoner.graph.attributes import AttributeTable, EntityAttributes
from reasoner.text import index as term_index
from reasoner.text.index import FIELD_COUNT, NAME_FRACTION, TERM_TYPE_COUNT, TF_IDF, WORD, get_term_index, hash_words
from reasoner.text.matching import add_term_scores, score_term_pairs

WORDS = ["alder", "birch", "cedar", "damson", "elm", "fir", "ginkgo", "hazel"]


def build_attributes(count):
    rng = np.random.default_rng(0)
    texts = [(" ".join(rng.choice(WORDS, 2)), " ".join(rng.choice(WORDS, 3))) for _ in range(count)]
    ids = [f"Q{index}" for index in range(count)]
    names, descriptions = (dict(zip(ids, column, strict=True)) for column in zip(*texts, strict=True))
    return EntityAttributes(ids, names, AttributeTable(descriptions))


def get_word_weights(index, entity, field):
    entries = index.entries
    rows = [row for row in range(*entries.offsets[entity : entity + 2]) if entries.term_type[row] == WORD]
    return {index.term_hashes[entries.term[row]]: entries.weights[row, field] for row in rows}


def test_a_name_fraction_is_the_fraction_of_inverse_document_frequency():
    index = get_term_index(EntityAttributes(["red fox", "red deer", "red kite", "foxes fox"]), 4)
    red, fox = np.log(6 / 4), np.log(6 / 3)
    expected = dict(zip(hash_words(["red", "fox"]), [red / (red + fox), fox / (red + fox)], strict=True))
    assert get_word_weights(index, 0, NAME_FRACTION) == pytest.approx(expected)


def test_an_entity_that_training_lacks_changes_no_weight_of_another():
    small, large = get_term_index(build_attributes(12), 12), get_term_index(build_attributes(30), 12)
    for entity in range(12):
        weights = get_word_weights(small, entity, TF_IDF)
        assert weights
        assert weights.items() <= get_word_weights(large, entity, TF_IDF).items()


def test_a_term_retrieves_a_bounded_number_of_entities(monkeypatch):
    monkeypatch.setattr(term_index, "MAX_POSTINGS", 3)
    assert np.diff(get_term_index(build_attributes(25), 25).postings.offsets).max() == 3


def test_term_scores_and_their_gradient_equal_a_dense_bilinear_form():
    index = get_term_index(build_attributes(12), 12)
    entries, source = index.entries, np.array([3, 0, 3])
    dense = torch.zeros(12, TERM_TYPE_COUNT, len(index.frequency), FIELD_COUNT)
    dense[index.entry_entity, entries.term_type.astype(int), entries.term] = torch.from_numpy(entries.weights)
    generator = torch.Generator().manual_seed(0)
    forms = torch.randn(3, TERM_TYPE_COUNT, FIELD_COUNT, FIELD_COUNT, generator=generator, requires_grad=True)
    expected = torch.einsum("qktf,qkfg,ektg->qe", dense[source], forms, dense)

    scores = add_term_scores(torch.zeros(3, 12), index, source, forms)

    torch.testing.assert_close(scores, expected, atol=1e-4, rtol=1e-4)
    direction = torch.randn(3, 12, generator=generator)
    gradients = [torch.autograd.grad(each, forms, direction)[0] for each in (scores, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
    row, target = np.divmod(np.arange(36), 12)
    pairs = score_term_pairs(entries, forms.detach().numpy(), source[row], row, target)
    np.testing.assert_allclose(pairs, expected.detach().flatten(), atol=1e-4)
