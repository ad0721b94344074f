# TransH in the style of Wang et al. 2014. The loss is a batch mean, so lr is 0.005 per triple times the batch size.
model:
  name: transh
  dim: 100
  norm: 2
  radius: 1.0
  epochs: 500
  batch: 512
  optimizer: sgd
  lr: 2.56
  negatives: bernoulli
  loss: margin
  margin: 1.0
  n_negatives: 1
  relation_weight: 0.0
  lr_decay: 0.0
  penalty: 0.0625
