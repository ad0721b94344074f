# ConvE in the style of Dettmers et al. 2018.
model:
  name: conve
  dim: 200
  filters: 32
  input_dropout: 0.2
  feature_dropout: 0.2
  hidden_dropout: 0.3
  epochs: 200
  batch: 128
  optimizer: adam
  lr: 0.003
  lr_decay: 0.0
  loss: bce
  n_negatives: 1000000000  # every entity
  filtered: true
  penalty: 0.0
