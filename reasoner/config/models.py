"""One schema for each built-in model. The files in `configs/model` give the defaults and explain each setting."""

from typing import Annotated, Literal

from pydantic import Field

from reasoner.config.schema import (
    AUTO,
    Auto,
    Count,
    Fraction,
    FractionBelowOne,
    PositiveCount,
    PositiveFloat,
    Schema,
    Weight,
)


class EmbeddingConfig(Schema):
    """The settings of every `EmbeddingModel`. The defaults apply to settings that a model's file does not list."""

    dim: PositiveCount = 128
    epochs: Auto[Count] = AUTO
    visits: Count = 2_500_000
    batch: Auto[PositiveCount] = AUTO
    optimizer: Literal["adagrad", "adam", "sgd"] = "adagrad"
    lr: PositiveFloat = 0.1
    lr_decay: Fraction = 1.0
    loss: Literal["softmax", "margin", "softplus", "bce", "adversarial"] = "softmax"
    margin: Weight = 0.0
    negatives: Literal["shared", "uniform", "bernoulli"] = "shared"
    n_negatives: PositiveCount = 256
    filtered: bool = False
    relation_share: Fraction = 0.0
    relation_weight: Weight = 0.0
    penalty: Weight = 0.0


class ComplExConfig(EmbeddingConfig):
    dim: Auto[Annotated[int, Field(ge=2, multiple_of=2)]] = AUTO  # real and imaginary parts
    lr: Auto[PositiveFloat] = AUTO
    relation_weight: Auto[Weight] = AUTO
    penalty: Auto[Weight] = AUTO


class ConvEConfig(EmbeddingConfig):
    filters: PositiveCount
    input_dropout: Auto[FractionBelowOne]
    feature_dropout: Auto[FractionBelowOne]
    hidden_dropout: Auto[FractionBelowOne]
    lr: Auto[PositiveFloat]
    penalty: Auto[Weight]


class TransEConfig(EmbeddingConfig):
    norm: Auto[Annotated[int, Field(ge=1, le=2)]]
    unit_entities: bool = False


class TransHConfig(TransEConfig):
    radius: Weight


class PTransEConfig(TransEConfig):
    steps: Annotated[int, Field(ge=2, le=3)]
    composition: Literal["add", "mul", "rnn"]
    min_reliability: Fraction
    work: PositiveCount
    path_weight: Weight
    path_margin: Weight
    reward: Weight | None  # None is searched on validation
    cost: Weight | None
    sharpness: Weight
    rerank: PositiveCount
    inverses: bool
    revisits: bool
    predict_with_paths: bool


class ConvKBConfig(EmbeddingConfig):
    filters: PositiveCount
    filter_start: Literal["translation", "normal"]
    rerank: PositiveCount
    negatives: Literal["uniform", "bernoulli"]
    guide: TransEConfig


class TTransEConfig(TransEConfig):
    order_weight: Weight
    order_margin: Weight


class HyTEConfig(TransEConfig):
    time_weight: Weight
    time_negatives: PositiveCount


class TSKGCConfig(ConvKBConfig):
    channels: PositiveCount
    pooling: Literal["mean", "max"]
    cardinality: Weight
    time_weight: Weight
    time_negatives: PositiveCount
    guide: HyTEConfig


class MinervaConfig(Schema):
    dim: PositiveCount
    entity_dim: Count
    steps: PositiveCount
    actions: PositiveCount
    beam: PositiveCount
    rerank: PositiveCount
    rollouts: PositiveCount
    entropy: Weight
    damping: Weight
    epochs: Count
    batches: Auto[PositiveCount]
    batch: PositiveCount
    lr: PositiveFloat


class PathsConfig(Schema):
    max_steps: Auto[PositiveCount]
    rules: Auto[Count] = AUTO
    samples: Auto[PositiveCount]
    walks: Auto[PositiveCount]
    keep: PositiveCount
    keep_anchored: Count
    revisit: bool
    min_probability: Fraction


class CandidateListConfig(Schema):
    entities: Auto[PositiveCount]
    relations: Auto[PositiveCount]


class NegativesConfig(Schema):
    shortlisted: Weight
    uniform: Count
    relations: Weight


class RerankerConfig(Schema):
    """The settings of every model that reranks candidates by their paths."""

    dim: PositiveCount
    paths: PathsConfig
    shortlist: CandidateListConfig
    negatives: NegativesConfig
    features: Auto[list[str]] = AUTO
    pathless: bool = False
    softmax: Weight
    bce: Weight
    examples: Auto[PositiveCount]
    epochs: Auto[PositiveCount]
    batch: Auto[PositiveCount]
    batches: Count | None
    lr: PositiveFloat
    lr_decay: Fraction
    weight_decay: Weight
    penalty: Weight
    watch: Literal["mrr", "precision"]
    patience: Count
    min_gain: Weight


class PRAConfig(RerankerConfig):
    power: Weight


class PathRNNConfig(RerankerConfig):
    pooling: Literal["max", "mean", "topk", "logsumexp"]
    top: PositiveCount


class AttConvBiLSTMConfig(RerankerConfig):
    filters: Count
    lstm: Count
    hops: Count
    output: Literal["mlp", "linear"]
    hidden: PositiveCount
    own_tokens: bool
    confidence: bool
    path_sum: bool
    counts: bool


class TextConfig(Schema):
    enabled: Auto[bool] = False
    encoder: str | None = None
    encoder_dim: Auto[PositiveCount] = AUTO
    dim: Auto[PositiveCount] = AUTO
    terms: Auto[PositiveCount] = AUTO
    epochs: Auto[PositiveCount] = AUTO


class HybridConfig(AttConvBiLSTMConfig):
    rounds: Auto[Count]
    time: bool
    embedding: ComplExConfig
    numbers: Auto[bool] = False
    text: TextConfig = TextConfig()
