"""`python -m reasoner.cli` is the same as `reasoner`."""

from reasoner.cli import run_cli

run_cli()
