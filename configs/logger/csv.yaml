# Writes the training curves to curves/metrics.csv in the run directory. Needs no account and no network.
schema: reasoner.config.run.CSVLoggerConfig
