"""The scorer interfaces, ranks, metrics and evaluation protocols."""
