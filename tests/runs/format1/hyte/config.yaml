model:
  name: hyte
  dim: 8
  norm: 2
  unit_entities: false
  epochs: 6
  visits: 2500000
  batch: null
  optimizer: adagrad
  lr: 0.5
  lr_decay: 1.0
  loss: softmax
  margin: 0.0
  negatives: shared
  n_negatives: 256
  filtered: false
  relation_share: 0.0
  relation_weight: 0.3
  penalty: 0.005
  time_weight: 0.3
  time_negatives: 8
logger:
  name: csv
experiment: null
target: []
seed: 0
out: hyte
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
