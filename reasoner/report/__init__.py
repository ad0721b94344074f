"""The HTML report, and the tables and drawings that it shares with the explorer and W&B."""
