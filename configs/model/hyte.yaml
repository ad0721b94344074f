# HyTE: TransE on one hyperplane per time bin.
class: reasoner.models.temporal.hyte.HyTE
schema: reasoner.config.models.HyTEConfig
extends: transe    # inherits its settings
norm: 2
time_weight: 0.3   # weight of the loss that ranks a true time bin above sampled ones
time_negatives: 8  # time bins sampled per triple
