"""Finds the known facts that are probably wrong. Each check gives a *doubt* in nats, and a fact's doubts add up."""

from reasoner.inference.audit.listing import audit_triples

__all__ = ["audit_triples"]
