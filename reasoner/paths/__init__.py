"""Graph algorithms in numba: rule mining, random walks, PCRA and padded path sequences. It does not import torch."""
