model:
  name: distmult
  dim: 8
  epochs: 6
  visits: 4000000
  batch: null
  optimizer: adagrad
  lr: 0.2
  lr_decay: 1.0
  loss: softmax
  margin: 0.0
  negatives: shared
  n_negatives: 256
  filtered: false
  relation_share: 0.0
  relation_weight: 1.0
  penalty: 0.05
logger:
  name: csv
experiment: null
target: []
seed: 0
out: distmult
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
  source: facts.csv
  columns: null
  sheet: null
  key: null
  separator: null
  blanks:
  - '?'
  exclude: []
  nodes: null
  relations: null
  types: types.csv
  valid: 0.1
  test: 0.1
  bin: null
  missing: 0.2
