"""The run directory: its files, serialization and migrations."""
