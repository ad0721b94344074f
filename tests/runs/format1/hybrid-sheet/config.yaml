model:
  name: hybrid
  dim: 8
  filters: 4
  lstm: 4
  hops: 2
  output: mlp
  hidden: 8
  own_tokens: false
  confidence: true
  path_sum: true
  counts: true
  pathless: true
  softmax: 1.0
  bce: 0.3
  paths:
    max_steps: null
    rules: 12
    samples: null
    walks: null
    keep: 8
    keep_anchored: 2
    revisit: false
    min_probability: 0.0
  shortlist:
    entities: null
    relations: null
  negatives:
    shortlisted: 5.0
    uniform: 2
    relations: 2.0
  examples: null
  epochs: 2
  batch: null
  batches: null
  lr: 0.006
  lr_decay: 1.0
  weight_decay: 0.05
  penalty: 0.0
  watch: mrr
  patience: 3
  min_gain: 0.0
  rounds: 2
  time: true
  embedding:
    dim: 8
    epochs: 6
    batch: null
    lr: null
    penalty: null
    relation_weight: null
logger:
  name: csv
experiment: null
target: []
seed: 0
out: hybrid-sheet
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
  source: records.xlsx
  columns: works_for,lives_in
  sheet: null
  key: name
  separator: null
  blanks:
  - '?'
  exclude: []
  nodes: null
  relations: null
  types: null
  valid: 0.1
  test: 0.1
  bin: null
  missing: 0.2
