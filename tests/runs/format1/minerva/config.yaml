model:
  name: minerva
  dim: 8
  entity_dim: 8
  steps: 3
  actions: 200
  beam: 32
  rerank: 8
  rollouts: 16
  entropy: 0.05
  damping: 0.001
  epochs: 2
  batches: 3
  batch: 128
  lr: 0.005
logger:
  name: csv
experiment: null
target: []
seed: 0
out: minerva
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
