# TSKGC as published for Wikidata12k, but reranking. For YAGO11k: model.dim=50 model.filters=100
# model.filter_start=translation.
model:
  name: tskgc
  dim: 100
  filters: 200
  filter_start: normal
  rerank: 500
  epochs: 100
  batch: 256
  optimizer: adam
  lr: 0.0005
  lr_decay: 0.0
  loss: softplus
  negatives: uniform
  n_negatives: 1
  time_negatives: 1
  relation_share: 0.0
  penalty: 0.001
