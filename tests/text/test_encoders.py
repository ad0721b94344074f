import numpy as np
import pytest
import torch

from reasoner.errors import ReasonerError
from reasoner.text.encoders import load_encoder


def test_a_transformer_gives_the_mean_of_its_states_whatever_the_padding(tmp_path):
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "red", "fox"]
    tokenizer = BertTokenizer(vocab={word: index for index, word in enumerate(words)})
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = BertModel(BertConfig(vocab_size=len(words), **sizes)).eval()
    tokenizer.save_pretrained(tmp_path)
    model.save_pretrained(tmp_path)
    texts = ["red red fox", "fox", "fox red"]

    vectors = load_encoder(str(tmp_path))(texts)

    with torch.no_grad():
        expected = [model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0) for text in texts]
    np.testing.assert_allclose(vectors, torch.stack(expected), atol=1e-5)


def test_a_directory_without_a_model_is_refused(tmp_path):
    with pytest.raises(ReasonerError, match=r"model\.text\.encoder=.*cannot load it.*config\.json"):
        load_encoder(str(tmp_path))
