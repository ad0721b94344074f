"""Plain `nn.Module`s, losses, optimizers and CPU kernels. It does not import Lightning."""
