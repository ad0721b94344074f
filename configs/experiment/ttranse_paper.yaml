# t-TransE as the TSKGC paper runs it.
model:
  name: ttranse
  dim: 100
  norm: 1
  epochs: 200
  optimizer: adam
  lr: 0.001
  lr_decay: 0.0
  loss: margin
  margin: 4.0
  negatives: uniform
  n_negatives: 1
  relation_weight: 0.0
  penalty: 0.0
  unit_entities: true
  order_weight: 0.01
  order_margin: 4.0
