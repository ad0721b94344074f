"""Models that score a triple by the paths between its entities."""
