# TSKGC: ConvKB with one channel per time bin. It is initialized from a pretrained HyTE, and reranks its top entities.
class: reasoner.models.temporal.tskgc.TSKGC
schema: reasoner.config.models.TSKGCConfig
extends: convkb    # inherits its settings
channels: 3        # evenly spaced time bins that represent a triple's interval
pooling: mean      # of the channels' feature maps: mean or max
cardinality: 0.5   # a triple's sampling weight is (the answer count of its queries) ^ -cardinality
time_weight: 1.0   # weight of the loss that ranks a true time bin above sampled ones
time_negatives: 8  # time bins sampled per triple
visits: 150000
guide:             # the pretrained HyTE; see hyte.yaml
  norm: 2
  unit_entities: false
  epochs: null
  visits: 2500000
  lr: 0.5
  relation_weight: 0.3
  penalty: 0.005
  time_weight: 0.3
  time_negatives: 8
