"""The pretrained vectors of entity texts. A run saves them, so it needs its encoder only for a new text."""

from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import nn

from reasoner.graph.attributes import EntityAttributes
from reasoner.text.encoders import load_encoder
from reasoner.text.index import BUILD_LOCK, hash_texts
from reasoner.text.words import get_name_texts

PROJECTION_SAMPLE_SIZE = 20_000


class PretrainedVectors(nn.Module):
    """An encoder's vectors, centered and projected on the principal components of the training entities' texts."""

    def __init__(self, encoder: str, dim: int, trained_count: int) -> None:
        super().__init__()
        self.encoder, self.dim, self.trained_count = encoder, dim, trained_count
        self.mined: dict[str, np.ndarray] = {}
        self._embedded: WeakKeyDictionary[EntityAttributes, np.ndarray] = WeakKeyDictionary()

    def embed_entities(self, attributes: EntityAttributes) -> np.ndarray:
        """Return (2, entity_count, dim): unit vectors of the names and of the whole texts, or 0 where there is none."""
        with BUILD_LOCK:
            if attributes not in self._embedded:
                self._embedded[attributes] = self._look_up_texts(attributes)
            return self._embedded[attributes]

    def _look_up_texts(self, attributes: EntityAttributes) -> np.ndarray:
        names = get_name_texts(attributes, self.trained_count)
        whole = [": ".join(filter(None, pair)) for pair in zip(names, attributes.descriptions, strict=True)]
        texts = np.array([names, whole], object).T.ravel()
        hashes = hash_texts(texts.tolist())
        distinct, first = np.unique(hashes, return_index=True)
        if (new := first[~np.isin(distinct, self.mined.get("hashes", hashes[:0]))]).size:
            self._add_texts(texts[new], hashes[new], new < 2 * self.trained_count)
        return self.mined["vectors"][np.searchsorted(self.mined["hashes"], hashes.reshape(-1, 2).T)].astype(
            np.float32, order="C"
        )

    def _add_texts(self, texts: np.ndarray, hashes: np.ndarray, is_trained: np.ndarray) -> None:
        vectors, has_text = np.zeros((len(texts), self.dim), np.float16), texts != ""
        # Apart, so that the training entities' vectors do not depend on what else shares their batches.
        for rows in filter(len, map(np.flatnonzero, [has_text & is_trained, has_text & ~is_trained])):
            encoded = torch.from_numpy(load_encoder(self.encoder)(texts[rows].tolist())).float()
            encoded = nn.functional.normalize(encoded)
            if "projection" not in self.mined:
                self._fit_projection(encoded[:PROJECTION_SAMPLE_SIZE])  # texts are in the order of their hashes
            mean, projection = (torch.from_numpy(self.mined[name]) for name in ("mean", "projection"))
            vectors[rows] = nn.functional.normalize(encoded.sub_(mean) @ projection).numpy()
        if "hashes" in self.mined:
            hashes, vectors = np.append(self.mined["hashes"], hashes), np.vstack([self.mined["vectors"], vectors])
        order = np.argsort(hashes)
        self.mined |= {"hashes": hashes[order], "vectors": vectors[order]}

    def _fit_projection(self, vectors: torch.Tensor) -> None:
        centered = vectors - vectors.mean(0)
        components = torch.linalg.eigh(centered.T @ centered).eigenvectors.flip(1)[:, : self.dim]
        projection = nn.functional.pad(components, (0, self.dim - components.shape[1]))
        self.mined |= {"mean": vectors.mean(0).numpy(), "projection": projection.numpy()}
