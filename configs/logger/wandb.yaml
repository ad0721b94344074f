# Logs the config, the curves, the results and some tables to Weights & Biases. Without an API key it logs offline.
# `wandb offline`, `wandb disabled` and WANDB_MODE are respected.
schema: reasoner.config.run.WandbLoggerConfig
project: reasoner
entity: ""  # the W&B team; empty is the account's default
group: ""
offline: false
predictions: 100  # rows in the predictions table, which contains entity names and triples; 0 logs none
artifact: false  # true uploads the run directory, which contains the whole graph
