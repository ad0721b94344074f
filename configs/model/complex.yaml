# ComplEx-N3 with inverse relations and relation prediction. null is resolved from the graph's size and density.
class: reasoner.models.kge.complex.ComplEx
schema: reasoner.config.models.ComplExConfig
dim: null              # real numbers per vector: twice the complex rank
epochs: null
batch: null            # triples per step; each gives a tail query and a head query
optimizer: adagrad     # adagrad (with sparse updates), adam or sgd
lr: null
lr_decay: 1.0          # the fraction by which lr falls, linearly, until the last step
loss: softmax          # softmax, margin, softplus, bce or adversarial
margin: 0.0            # of every loss except softmax
negatives: shared      # shared by a batch, or sampled per triple: uniform or bernoulli
n_negatives: 256       # shared: uniform entities added to those of the batch; otherwise per triple
filtered: false        # shared: exclude a query's other training answers from its negatives
relation_weight: null  # weight of the relation prediction loss
penalty: null          # weight of the N3 regularizer
