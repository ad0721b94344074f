# PTransE in the style of Lin et al. 2015. The loss is a batch mean, so lr is 0.001 per triple times the batch size.
model:
  name: ptranse
  dim: 100
  norm: 1
  unit_entities: true
  steps: 2
  composition: add
  min_reliability: 0.01
  path_weight: 1.0
  path_margin: 1.0
  cost: 1.0
  sharpness: 1.0
  rerank: 500
  epochs: 500
  batch: 512
  optimizer: sgd
  lr: 0.512
  negatives: uniform
  relation_share: 0.5
  loss: margin
  margin: 1.0
  n_negatives: 1
  relation_weight: 0.0
  lr_decay: 0.0
  penalty: 0.0
