"""Data in integer ids: triples, queries, the CSR graph, data sets and splits. It does not import torch."""
