# TransE in the style of Bordes et al. 2013. The loss is a batch mean, so lr is 0.01 per triple times the batch size.
model:
  name: transe
  dim: 100
  norm: 1
  unit_entities: true
  epochs: 1000
  batch: 512
  optimizer: sgd
  lr: 5.12
  negatives: uniform
  loss: margin
  margin: 1.0
  n_negatives: 1
  relation_weight: 0.0
  lr_decay: 0.0
  penalty: 0.0
