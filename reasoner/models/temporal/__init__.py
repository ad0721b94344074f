"""Embedding models with time, and the time predictor of the hybrid."""
