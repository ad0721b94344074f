model:
  name: tskgc
  dim: 8
  filters: 2
  filter_start: translation
  rerank: 10
  epochs: 6
  visits: 150000
  batch: null
  optimizer: adam
  lr: 0.003
  lr_decay: 1.0
  loss: softmax
  margin: 0.0
  negatives: uniform
  n_negatives: 16
  relation_share: 0.1
  relation_weight: 0.0
  penalty: 0.0
  guide:
    norm: 2
    unit_entities: false
    epochs: 4
    visits: 2500000
    lr: 0.5
    relation_weight: 0.3
    penalty: 0.005
    time_weight: 0.3
    time_negatives: 8
  channels: 3
  pooling: mean
  cardinality: 0.5
  time_weight: 1.0
  time_negatives: 8
logger:
  name: csv
experiment: null
target: []
seed: 0
out: tskgc
resume: null
budget: null
steps: {}
test: true
protocols:
- entity
- relation
- tasks
- classification
- regions
- time
- popularity
trainer:
  accelerator: cpu
  devices: 1
data:
  source: dated.csv
  columns: null
  sheet: null
  key: null
  separator: null
  blanks:
  - '?'
  exclude: []
  nodes: null
  relations: null
  types: null
  valid: 0.1
  test: 0.1
  bin: 30
  missing: 0.2
