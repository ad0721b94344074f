# Att-ConvBiLSTM as published (Dong, Liu, Wang and Li 2021), with nothing added. `reasoner tune` has its grid.
model:
  name: attconvbilstm
  dim: 50
  filters: 50
  lstm: 64
  hops: 3
  output: linear
  own_tokens: true
  confidence: false
  path_sum: false
  counts: false
  pathless: false
  softmax: 0.0
  bce: 1.0
  paths: {max_steps: 3, keep: 32, keep_anchored: 0, revisit: true, min_probability: 0.1}
  negatives: {shortlisted: 0.0, uniform: 4, relations: 0.0}
  epochs: 100
  batches: 64
  lr: 0.002
  lr_decay: 0.0
  weight_decay: 0.0
  penalty: 0.005
  watch: precision
  patience: 10
  min_gain: 0.01
