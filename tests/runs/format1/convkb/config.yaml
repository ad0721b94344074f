model:
  name: convkb
  dim: 8
  filters: 2
  filter_start: translation
  rerank: 10
  epochs: 6
  visits: 1000000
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
    norm: null
    unit_entities: false
    epochs: 4
    visits: 2500000
    lr: 0.5
    relation_weight: 0.3
    penalty: 0.005
logger:
  name: csv
experiment: null
target: []
seed: 0
out: convkb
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
