"""Finds the facts that a knowledge graph lacks, and shows the paths that support each one."""

from reasoner.errors import ReasonerError
from reasoner.runtime.logs import install_default_handler
lazy from reasoner.inference.reasoner import Reasoner
lazy from reasoner.pipeline.api import train
lazy from reasoner.pipeline.evaluate import evaluate

__all__ = ["Reasoner", "ReasonerError", "evaluate", "train"]

install_default_handler()
