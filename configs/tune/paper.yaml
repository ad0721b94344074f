# The grid of the Att-ConvBiLSTM paper: 480 points, in a seeded random order, so that any prefix is a uniform sample.
sampler: grid
metric: entity.mrr
settings:
  experiment: paper
space:
  model.lr: [0.001, 0.0015, 0.002, 0.0025, 0.003]
  model.dim: [50, 100]
  model.lstm: [64, 128]
  model.filters: [30, 40, 50, 60]
  model.penalty: [0.0, 0.005, 0.01, 0.1, 0.5, 1.0]
