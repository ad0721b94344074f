# ConvKB in the style of Nguyen et al. 2018, but reranking: ranking every entity would take hours.
model:
  name: convkb
  dim: 100
  filters: 50
  rerank: 500
  epochs: 200
  batch: 256
  optimizer: adam
  lr: 0.0001
  lr_decay: 0.0
  loss: softplus
  negatives: bernoulli
  n_negatives: 1
  relation_share: 0.0
  penalty: 0.001
