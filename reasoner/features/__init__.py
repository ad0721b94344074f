"""The reranker's inputs: one `FeatureSource` in each module."""
