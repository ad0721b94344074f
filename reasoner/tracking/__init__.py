"""Learning curves and results, in a CSV file and in Weights & Biases."""
