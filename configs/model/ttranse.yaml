# t-TransE: TransE, with a loss on the temporal order of a head's relations.
class: reasoner.models.temporal.ttranse.TTransE
schema: reasoner.config.models.TTransEConfig
extends: transe  # inherits its settings
order_weight: 0.01
order_margin: 4.0
