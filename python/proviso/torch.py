"""Trains a PyTorch network through the rules."""

from typing import Any

import torch

from proviso.errors import UsageError


def mask_logits(logits: torch.Tensor, allowed: Any) -> torch.Tensor:
    """Logits under which a forbidden label has probability 0, no gradient, and never wins.

    `allowed` comes from `Rules.mask`. Forbidden logits become the lowest finite number and not
    minus infinity, so that a row with no allowed label makes no gradient NaN. Such a row has no
    right answer: leave it out of the loss, and give it the fallback.
    """
    mask = torch.as_tensor(allowed, device=logits.device)
    if mask.dtype != torch.bool or mask.shape != logits.shape[-mask.dim() :]:
        raise UsageError(
            f"`allowed` must be bools shaped like the logits, {tuple(logits.shape)}, "
            f"not {mask.dtype} of shape {tuple(mask.shape)}"
        )
    lowest = torch.finfo(logits.dtype).min
    above_forbidden = logits.nan_to_num(nan=lowest).clamp(min=lowest / 2)
    return above_forbidden.masked_fill(~mask, lowest)
