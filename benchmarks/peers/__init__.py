"""Speed compared with other systems, in one invocation on one machine: python -m benchmarks.peers"""
