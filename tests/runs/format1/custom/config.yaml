model:
  name: custom_model.BiasedDiagonal
  dim: 4
logger:
  name: csv
experiment: null
target: []
seed: 0
out: custom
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
  types: null
  valid: 0.1
  test: 0.1
  bin: null
  missing: 0.2
