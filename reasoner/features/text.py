"""The text sources of the hybrid, and their `null` settings."""

from pathlib import Path

from reasoner.config.models import TextConfig
from reasoner.features.base import FeatureSource
from reasoner.features.lexical import LexicalSource
from reasoner.features.pretrained import PretrainedSource
from reasoner.features.retrieval import RetrievalSource, list_learnable_terms
from reasoner.graph.sizes import Sizes
from reasoner.text.pretrained import PretrainedVectors
from reasoner.text.words import has_text

MAX_TABLE_SIZE = 1 << 25  # entities times dim: every query reads all the vectors
MIN_DIM, DIM, ENCODER_DIM = 32, 128, 256
MAX_TERMS, EPOCHS = 100_000, 4


def resolve_text_config(sizes: Sizes, config: TextConfig) -> TextConfig:
    if config.enabled is None:
        config = config.replace(enabled=has_text(sizes.attributes, sizes.entities, config.encoder is None))
    if not config.enabled:
        return config
    if config.encoder and (directory := Path(config.encoder).expanduser()).is_dir():
        config = config.replace(encoder=str(directory.absolute()))  # a relative path would later name a hub model
    if config.terms is None:
        config = config.replace(
            terms=min(max(len(list_learnable_terms(sizes.attributes, sizes.entities)), 1), MAX_TERMS)
        )
    max_dim = max(MAX_TABLE_SIZE // sizes.entities // MIN_DIM * MIN_DIM, MIN_DIM)
    return config.fill_defaults(dim=min(DIM, max_dim), encoder_dim=min(ENCODER_DIM, max_dim), epochs=EPOCHS)


def build_text_sources(sizes: Sizes, config: TextConfig) -> list[FeatureSource]:
    if not config.enabled:
        return []
    vectors = PretrainedVectors(config.encoder, config.encoder_dim, sizes.entities) if config.encoder else None
    sources: list[FeatureSource] = [LexicalSource(sizes.entities), RetrievalSource(sizes, config, vectors)]
    return sources if vectors is None else [*sources, PretrainedSource(vectors)]
