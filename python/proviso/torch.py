"""Trains a PyTorch network through the rules."""

from typing import Any

import torch

from proviso.errors import UsageError

# A forbidden logit lies at least this far below the best allowed one. Its probability is then
# exactly 0 in every type, while a loss that reads it stays finite, in float16 too.
FORBIDDEN_GAP = 1e4


def _as_mask(allowed: Any, logits: torch.Tensor) -> torch.Tensor:
    mask = torch.as_tensor(allowed, device=logits.device)
    if mask.dtype != torch.bool or mask.shape != logits.shape[-mask.dim() :]:
        raise UsageError(
            f"`allowed` must be bools shaped like the logits, {tuple(logits.shape)}, "
            f"not {mask.dtype} of shape {tuple(mask.shape)}"
        )
    return mask.expand(logits.shape)


def mask_logits(logits: torch.Tensor, allowed: Any) -> torch.Tensor:
    """Logits under which a forbidden label has probability 0, no gradient, and never wins.

    `allowed` comes from `Rules.mask`. Under any cross-entropy, the share of a target that falls on
    forbidden labels gives no gradient: a row whose recorded label is forbidden teaches nothing, and
    label smoothing works. That share still shows in the loss's value, as it does not in this
    module's `cross_entropy`. A row with no allowed label has no winner; decide with `enforce`.
    """
    mask, limits = _as_mask(allowed, logits), torch.finfo(logits.dtype)
    kept = logits.clamp(limits.min / 4, limits.max).masked_fill(~mask, limits.min / 4)
    # The floor moves with the softmax's normaliser, so its log-probability has no gradient.
    normaliser = kept.logsumexp(dim=-1, keepdim=True)
    level = normaliser.detach().nan_to_num(0).clamp(max=0) * mask.any(dim=-1, keepdim=True)
    floor = 2 * level - FORBIDDEN_GAP + (normaliser - normaliser.detach()).nan_to_num(0)
    return torch.where(mask, kept, floor)


def cross_entropy(
    logits: torch.Tensor, allowed: Any, target: Any, *, label_smoothing: float = 0.0
) -> torch.Tensor:
    """The mean loss of the rows whose recorded label is allowed.

    `target` has each row's position among the labels, or a negative number for a row to leave out.
    Smoothing spreads over the allowed labels only.
    """
    mask = _as_mask(allowed, logits)
    positions = torch.as_tensor(target, device=logits.device)
    if positions.is_floating_point() or positions.shape != logits.shape[:-1]:
        raise UsageError(
            f"`target` must be whole numbers of shape {tuple(logits.shape[:-1])}, "
            f"not {positions.dtype} of shape {tuple(positions.shape)}"
        )
    index = positions.long().clamp(min=0).unsqueeze(-1)
    counted = mask.gather(-1, index).squeeze(-1) & (positions >= 0)
    mask, index = mask[counted], index[counted]
    surprise = -mask_logits(logits[counted], mask).log_softmax(dim=-1)
    recorded = surprise.gather(-1, index).squeeze(-1)
    spread = surprise.masked_fill(~mask, 0).sum(dim=-1) / mask.sum(dim=-1)
    losses = (1 - label_smoothing) * recorded + label_smoothing * spread
    return losses.mean() if len(losses) else losses.sum()
