# A Weights & Biases sweep. From the project's directory: wandb sweep configs/sweep.yaml, then wandb agent SWEEP_ID
program: train.py
method: bayes
metric:
  name: valid/entity/mrr
  goal: maximize
parameters:  # full dotted keys: W&B would replace the logged section `model` with a parameter of that name
  model.name:
    value: complex
  data.source:
    value: kinship
  logger.name:
    value: wandb
  test:
    value: false
  model.lr:
    values: [0.03, 0.1, 0.3]
  model.penalty:
    values: [0.0, 0.003, 0.01, 0.03, 0.1]
  model.dim:
    values: [128, 256, 512]
command:
  - ${env}
  - ${interpreter}
  - ${program}
  - ${args_no_hyphens}
