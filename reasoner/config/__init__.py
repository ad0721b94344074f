"""Config composition and typed schemas. It does not import torch, so a bad setting fails fast."""
