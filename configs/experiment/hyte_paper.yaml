# HyTE as the TSKGC paper runs it.
model:
  name: hyte
  dim: 100
  norm: 1
  batch: 50000
  epochs: 500
  optimizer: adam
  lr: 0.001
  lr_decay: 0.0
  loss: margin
  margin: 5.0
  negatives: uniform
  n_negatives: 5
  relation_weight: 0.0
  penalty: 0.0
  unit_entities: true
  time_weight: 1.0
