# ComplEx-N3 in the style of Lacroix et al. 2018, at rank 1,000, with no relation prediction.
model:
  name: complex
  dim: 2000
  epochs: 100
  batch: 500
  n_negatives: 1000000000  # every entity
  lr: 0.1
  lr_decay: 0.0
  penalty: 0.05
  relation_weight: 0.0
