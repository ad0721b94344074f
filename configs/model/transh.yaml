# TransH: TransE on one hyperplane per relation.
class: reasoner.models.kge.transh.TransH
schema: reasoner.config.models.TransHConfig
dim: 128
norm: null            # of the distance, 1 or 2; null: 1 on a dense graph of up to 300 entities, otherwise 2
radius: 1.0           # entity norms above it are penalized
epochs: null          # null: `visits` / the number of training triples, clipped to [3, 60]
visits: 5000000       # training triples processed over all epochs
batch: null           # triples per step; null: 1/16 of the training triples, clipped to [16, 512]
optimizer: adagrad    # adagrad (with sparse updates), adam or sgd
lr: 0.5
lr_decay: 1.0         # the fraction by which lr falls, linearly, until the last step
loss: softmax         # softmax, margin, softplus, bce or adversarial
margin: 0.0           # of every loss except softmax
negatives: shared     # shared by a batch, or sampled per triple: uniform or bernoulli
n_negatives: 256      # shared: uniform entities added to those of the batch; otherwise per triple
filtered: false       # shared: exclude a query's other training answers from its negatives
relation_share: 0.0   # uniform and bernoulli: the fraction of negatives that corrupt the relation
relation_weight: 0.3  # weight of the relation prediction loss
penalty: 0.005        # weight of the soft constraints: norms within `radius`, translations in the hyperplane
