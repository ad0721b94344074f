"""Config, one Trainer a stage, and the run folder."""
