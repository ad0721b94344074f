"""The models. Each is a scorer, which does not import Lightning, and a system that trains it."""
