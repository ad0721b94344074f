# Att-ConvBiLSTM reranks the candidates of rules and of a small ComplEx. null is resolved from the graph and the budget.
class: reasoner.models.hybrid.Hybrid
schema: reasoner.config.models.HybridConfig
extends: attconvbilstm  # inherits its settings
rounds: null  # cross-fitting folds (of 5) that get an out-of-fold embedding; 0 uses no embedding
time: true    # use the time intervals of triples, if the data has them
numbers: null # use the numbers and dates of entities; null: if they have any
embedding:    # see complex.yaml
  dim: null
  epochs: null
  batch: null
  lr: null
  penalty: null
  relation_weight: null
text:
  enabled: null      # read names and descriptions; null: if the entities have any, and not only ids
  encoder: null      # a pretrained model2vec model or transformer: its name on the Hugging Face hub, or a directory
  encoder_dim: null  # the principal components of its vectors that are kept
  dim: null          # of the term vectors that are learned from the graph
  terms: null        # the most frequent terms get such a vector
  epochs: null       # of the retriever, in each round
