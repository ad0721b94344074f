"""Reproduces the tables and ablation studies of the Att-ConvBiLSTM paper: python -m benchmarks.paper"""
