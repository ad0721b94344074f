# Path-RNN: an RNN encodes each mined path. null is resolved from the graph and the budget.
class: reasoner.models.path.pathrnn.PathRNN
schema: reasoner.config.models.PathRNNConfig
dim: 64
pooling: logsumexp  # of a pair's path scores: max, mean, topk or logsumexp
top: 3              # the k of topk

# The remaining settings are explained in attconvbilstm.yaml.
paths: {max_steps: null, rules: null, samples: null, walks: null, keep: 16, keep_anchored: 0, revisit: false,
  min_probability: 0.0}
shortlist: {entities: null, relations: null}
negatives: {shortlisted: 5.0, uniform: 2, relations: 2.0}
softmax: 1.0
bce: 0.3
examples: null
epochs: 3
batch: null
batches: null
lr: 0.006
lr_decay: 1.0
weight_decay: 0.05
penalty: 0.0
watch: mrr
patience: 3
min_gain: 0.0
