"""Questions to a trained model, by name."""
