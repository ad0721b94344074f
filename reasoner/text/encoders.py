"""Pretrained text encoders, from the Hugging Face hub or a local directory. No code of theirs is executed."""

import json
from collections.abc import Callable, Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
lazy import huggingface_hub
lazy import model2vec
lazy import transformers

from reasoner.errors import ReasonerError
from reasoner.nn.parallel import map_batches
from reasoner.runtime.arrays import split_into_batches
from reasoner.runtime.progress import track_progress

MAX_TOKENS, BATCH_SIZE, BATCHES_PER_REPORT = 96, 64, 32
_MODEL_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors"]

type Encoder = Callable[[list[str]], np.ndarray]


@cache
def load_encoder(name: str) -> Encoder:
    """Return a function from texts to vectors (n, dim), for a static (model2vec) model or a transformer."""
    if not all(map(find_spec, ["model2vec", "transformers"])):
        raise ReasonerError(f'model.text.encoder={name} needs the text extra: pip install "reasoner[text]"')
    try:
        directory = Path(name).expanduser()
        if not directory.is_dir():
            directory = Path(huggingface_hub.snapshot_download(name, allow_patterns=_MODEL_FILES))
        if "architectures" in (config := json.loads((directory / "config.json").read_bytes())) and (
            config.get("model_type") != "model2vec"
        ):
            return _load_transformer(directory)
        return model2vec.StaticModel.from_pretrained(directory).encode
    except Exception as error:  # the three libraries share no base class of errors
        raise ReasonerError(
            f"model.text.encoder={name}: cannot load it ({str(error).strip().partition('\n')[0]}). Expected a "
            "model2vec model or a transformer with safetensors weights, on the Hugging Face hub or in a directory."
        ) from error


def _load_transformer(directory: Path) -> Encoder:
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory, trust_remote_code=False)
    model = transformers.AutoModel.from_pretrained(directory, trust_remote_code=False, use_safetensors=True).float()

    def encode_batch(inputs: Mapping[str, torch.Tensor]) -> np.ndarray:
        mask = inputs["attention_mask"][..., None]
        return ((model(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1)).numpy()

    def encode_texts(texts: list[str]) -> np.ndarray:
        """Return the mean of each text's last hidden states."""
        tokens = tokenizer(texts, truncation=True, max_length=MAX_TOKENS)["input_ids"]
        order, vectors = np.argsort(list(map(len, tokens)), kind="stable"), list[np.ndarray]()  # to avoid padding
        with track_progress("Encoding texts") as report_progress:
            for batches in split_into_batches(split_into_batches(order, BATCH_SIZE), BATCHES_PER_REPORT):
                inputs = [
                    tokenizer.pad({"input_ids": [tokens[row] for row in rows]}, return_tensors="pt") for rows in batches
                ]
                vectors += map_batches(encode_batch, inputs)
                report_progress(sum(map(len, vectors)), len(texts))
        return np.concatenate(vectors)[np.argsort(order)]

    return encode_texts
