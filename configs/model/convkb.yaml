# ConvKB. It is initialized from a pretrained TransE, and reranks that TransE's top entities.
class: reasoner.models.kge.convkb.ConvKB
schema: reasoner.config.models.ConvKBConfig
dim: 128
filters: 8            # of size 1 × 3
filter_start: translation  # filter initialization: translation (near ±[1, 1, -1]) or normal (truncated)
rerank: 200           # candidates per entity query
epochs: null          # null: `visits` / the number of training triples, clipped to [3, 60]
visits: 1000000       # training triples processed over all epochs
batch: null           # triples per step; null: 1/16 of the training triples, clipped to [16, 512]
optimizer: adam       # adagrad (with sparse updates), adam or sgd
lr: 0.003
lr_decay: 1.0         # the fraction by which lr falls, linearly, until the last step
loss: softmax         # softmax, margin, softplus, bce or adversarial
margin: 0.0           # of every loss except softmax
negatives: uniform    # uniform or bernoulli
n_negatives: 16       # per triple
relation_share: 0.1   # the fraction of negatives that corrupt the relation
relation_weight: 0.0  # weight of the relation prediction loss
penalty: 0.0          # weight of the squared L2 norms of head and tail
guide:                # the pretrained TransE; see transe.yaml
  norm: null
  unit_entities: false
  epochs: null
  visits: 2500000
  lr: 0.5
  relation_weight: 0.3
  penalty: 0.005
