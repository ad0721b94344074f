# PRA: logistic regression on the walk probabilities of mined paths. null is resolved from the graph and the budget.
class: reasoner.models.path.pra.PRA
schema: reasoner.config.models.PRAConfig
dim: 600     # path features per directed relation
power: 0.25  # the exponent of a walk probability; 1 as published

# The remaining settings are explained in attconvbilstm.yaml.
paths: {max_steps: null, samples: null, walks: null, keep: 64, keep_anchored: 0, revisit: false, min_probability: 0.0}
shortlist: {entities: null, relations: null}
negatives: {shortlisted: 5.0, uniform: 2, relations: 2.0}
softmax: 1.0
bce: 0.3
examples: null
epochs: 4
batch: null
batches: null
lr: 0.1
lr_decay: 1.0
weight_decay: 0.0
penalty: 0.0
watch: mrr
patience: 3
min_gain: 0.0
