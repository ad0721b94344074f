model:
  name: pra
  dim: 12
  power: 0.25
  paths:
    max_steps: null
    samples: null
    walks: null
    keep: 64
    keep_anchored: 0
    revisit: false
    min_probability: 0.0
  shortlist:
    entities: null
    relations: null
  negatives:
    shortlisted: 5.0
    uniform: 2
    relations: 2.0
  softmax: 1.0
  bce: 0.3
  examples: null
  epochs: 2
  batch: null
  batches: null
  lr: 0.1
  lr_decay: 1.0
  weight_decay: 0.0
  penalty: 0.0
  watch: mrr
  patience: 3
  min_gain: 0.0
logger:
  name: csv
experiment: null
target: []
seed: 0
out: pra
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
