"""Measurements of accuracy, speed and memory. The pages under docs/ give the command of each."""
