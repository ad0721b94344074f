# PTransE: TransE, plus a score for the paths between head and tail.
class: reasoner.models.kge.ptranse.PTransE
schema: reasoner.config.models.PTransEConfig
dim: 128
norm: null                # of the distance, 1 or 2; null: 1 on a dense graph of up to 300 entities, otherwise 2
unit_entities: false      # normalize entity vectors to length 1
steps: 2                  # maximum path length, 2 or 3
composition: add          # of a path's relation vectors: add, mul or rnn
min_reliability: 0.01     # minimum fraction of the pair's PCRA resource that a path must carry
work: 1024                # maximum edges scanned per pair; the edges of hubs are sampled
path_weight: 0.1          # weight of the paths' margin loss
path_margin: 1.0
reward: null              # score of a path whose vector equals the relation's; null: selected on validation
cost: null                # score lost per unit of path-relation distance; null: selected on validation
sharpness: 3.0            # the exponent of a path's confidence in its weight
rerank: 500               # TransE's top entities that are reranked per query
inverses: true            # paths may use inverse edges
revisits: true            # paths may visit an entity twice
predict_with_paths: true  # false: paths are used in training only
epochs: null              # null: `visits` / the number of training triples, clipped to [3, 60]
visits: 2500000           # training triples processed over all epochs
batch: null               # triples per step; null: 1/16 of the training triples, clipped to [16, 512]
optimizer: adagrad        # adagrad (with sparse updates), adam or sgd
lr: 0.5
lr_decay: 1.0             # the fraction by which lr falls, linearly, until the last step
loss: softmax             # softmax, margin, softplus, bce or adversarial
margin: 0.0               # of every loss except softmax
negatives: shared         # shared by a batch, or sampled per triple: uniform or bernoulli
n_negatives: 256          # shared: uniform entities added to those of the batch; otherwise per triple
filtered: false           # shared: exclude a query's other training answers from its negatives
relation_share: 0.0       # uniform and bernoulli: the fraction of negatives that corrupt the relation
relation_weight: 0.3      # weight of the relation prediction loss
penalty: 0.005            # weight of the squared L2 norms of head and tail
