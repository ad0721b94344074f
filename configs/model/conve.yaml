# ConvE with inverse relations. A null dropout, lr or penalty depends on whether the graph has over 1,000 entities.
class: reasoner.models.kge.conve.ConvE
schema: reasoner.config.models.ConvEConfig
dim: 128              # reshaped to the most nearly square matrix
filters: 8            # of size 3 × 3
input_dropout: null
feature_dropout: null  # of whole feature maps
hidden_dropout: null
epochs: null          # null: `visits` / the number of training triples, clipped to [3, 60]
visits: 4000000       # training triples processed over all epochs
batch: null           # triples per step; null: 1/16 of the training triples, clipped to [16, 512]
optimizer: adam       # adagrad (with sparse updates), adam or sgd
lr: null
lr_decay: 1.0         # the fraction by which lr falls, linearly, until the last step
loss: softmax         # softmax, margin, softplus, bce or adversarial
margin: 0.0           # of every loss except softmax
negatives: shared     # shared by a batch, or sampled per triple: uniform or bernoulli
n_negatives: 256      # shared: uniform entities added to those of the batch; otherwise per triple
filtered: false       # shared: exclude a query's other training answers from its negatives
relation_share: 0.0   # uniform and bernoulli: the fraction of negatives that corrupt the relation
relation_weight: 0.0  # weight of the relation prediction loss
penalty: null         # weight of the squared L2 norms of head and tail
