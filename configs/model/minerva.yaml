# MINERVA: a policy that walks from the source entity to the target.
class: reasoner.models.path.minerva.Minerva
schema: reasoner.config.models.MinervaConfig
dim: 64         # of relation vectors and of the LSTM
entity_dim: 8   # 0: the policy uses relations only
steps: 3        # hops per walk; a hop may be a self-loop
actions: 200    # maximum outgoing edges per entity
beam: 32        # beam width in inference
rerank: 8       # candidate relations searched per pair; the others are ordered by their fit to the two entities
rollouts: 16    # walks per training query
entropy: 0.05   # weight of the entropy bonus
damping: 0.001  # a query's rewards are divided by their mean plus this value
epochs: 10
batches: null   # steps per epoch; null: training triples / batch, up to 400
batch: 128      # queries per step
lr: 0.005       # decays linearly to 0
