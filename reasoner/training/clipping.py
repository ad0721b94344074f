"""Gradient clipping. Lightning's own rejects sparse gradients, and fused optimizers under mixed precision."""

from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

_EPSILON = 1e-6  # as in torch.nn.utils.clip_grad_norm_


class GradientClipping(Callback):
    """Clips the total L2 norm of the gradients to `threshold`, or each element if `algorithm` is "value"."""

    def __init__(self, threshold: float, algorithm: str | None) -> None:
        self.threshold, self.clips_elements = threshold, str(algorithm).lower() == "value"

    def on_before_optimizer_step(self, trainer: Trainer, module: LightningModule, optimizer: Any) -> None:
        gradients = []
        for parameter in (parameter for group in optimizer.param_groups for parameter in group["params"]):
            if parameter.grad is None:
                continue
            if parameter.grad.is_sparse:
                parameter.grad = parameter.grad.coalesce()  # a repeated row must be summed before it is measured
                gradients.append(parameter.grad.values())
            else:
                gradients.append(parameter.grad)
        if self.clips_elements:
            for gradient in gradients:
                gradient.clamp_(-self.threshold, self.threshold)
        else:
            scale = (self.threshold / (torch.nn.utils.get_total_norm(gradients) + _EPSILON)).clamp(max=1)
            for gradient in gradients:
                gradient.mul_(scale)
