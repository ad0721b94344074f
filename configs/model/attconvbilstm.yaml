# Att-ConvBiLSTM on PRA paths. null is resolved from the graph and the budget. experiment=paper is the published model.
class: reasoner.models.path.attconvbilstm.AttConvBiLSTM
schema: reasoner.config.models.AttConvBiLSTMConfig
dim: 32            # of token and path vectors
filters: 32        # of the Conv1d; 0 omits it
lstm: 32           # BiLSTM units of both directions together; 0 uses mean pooling instead
hops: 2            # attention hops; 0 weights a pair's paths uniformly
output: mlp        # mlp, or the published linear
hidden: 192        # units in the MLP's first layer
own_tokens: false  # give each untyped entity its own token instead of a shared one

# Additions to the published model
confidence: true   # use each path's rule confidence and walk probability as features
path_sum: true     # concatenate the sum of the path vectors to their attention-weighted mean
counts: true       # use a pair's structural features and the relations adjacent to its two entities
features: null     # names of the pair features to use, as [a, b]; null uses all
pathless: true     # score pairs with no path; false excludes them from training and ranks them last
softmax: 1.0       # weight of the softmax loss over a candidate list
bce: 0.3           # weight of the binary cross-entropy, which makes scores comparable across queries

paths:
  max_steps: null       # maximum path length; null: 3, or more if 3 leave many pairs unconnected
  rules: null           # rules kept per directed relation; 0 mines none
  samples: null         # per relation: triples sampled to mine rules, and sources to estimate their confidence
  walks: null           # maximum walks per hop of a rule; more are subsampled
  keep: 8               # paths kept per pair, by confidence
  keep_anchored: 2      # paths kept per pair from constant rules
  revisit: false        # a walk may revisit an entity, but not by reversing its last edge
  min_probability: 0.0  # minimum walk probability of a path
shortlist:
  entities: null        # candidate entities reranked per query
  relations: null       # candidate relations reranked per pair
negatives:
  shortlisted: 5.0      # the candidate at rank k is sampled with probability shortlisted / k; 0 uses no candidate list
  uniform: 2            # uniform entities; with shortlisted=0 and pathless=false, only those that rules reach
  relations: 2.0        # as `shortlisted`, for relations

examples: null     # training triples to use, sampled to match the validation distribution
epochs: null
batch: null        # queries per step
batches: null      # steps per epoch; overrides batch
lr: 0.006
lr_decay: 1.0      # the fraction by which lr falls, linearly, until the last step
weight_decay: 0.05
penalty: 0.0       # weight of the L2 penalty in the loss
watch: mrr         # the metric that selects the best weights: validation mrr, or training precision as published
patience: 3        # early stopping: consecutive epochs that improve by no more than min_gain
min_gain: 0.0
