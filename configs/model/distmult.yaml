# DistMult with inverse relations.
class: reasoner.models.kge.distmult.DistMult
schema: reasoner.config.models.EmbeddingConfig
dim: 256
epochs: null          # null: `visits` / the number of training triples, clipped to [3, 60]
visits: 4000000       # training triples processed over all epochs
batch: null           # triples per step; null: 1/16 of the training triples, clipped to [16, 512]
optimizer: adagrad    # adagrad (with sparse updates), adam or sgd
lr: 0.2
lr_decay: 1.0         # the fraction by which lr falls, linearly, until the last step
loss: softmax         # softmax, margin, softplus, bce or adversarial
margin: 0.0           # of every loss except softmax
negatives: shared     # shared by a batch, or sampled per triple: uniform or bernoulli
n_negatives: 256      # shared: uniform entities added to those of the batch; otherwise per triple
filtered: false       # shared: exclude a query's other training answers from its negatives
relation_share: 0.0   # uniform and bernoulli: the fraction of negatives that corrupt the relation
relation_weight: 1.0  # weight of the relation prediction loss
penalty: 0.05         # weight of the N3 regularizer
