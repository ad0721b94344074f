"""Runs the stages in order: read, paths, fit, calibrate, test, log."""
