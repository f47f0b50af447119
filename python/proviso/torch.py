"""Trains a PyTorch network through the rules."""

from ctypes import byref, c_size_t, c_void_p
from typing import Any

import numpy as np
import torch

from proviso._calls import warn
from proviso._deciding import as_matrix
from proviso._native import call
from proviso.errors import UsageError
from proviso.objective import Goal, Value

# Of a full step of the multipliers, after each epoch.
EPOCH_RATE = 0.5
MOST_EPOCHS_UNSTEPPED = 3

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


class _Room:
    """The library's arguments for minibatches of one shape, made once since steps are short."""

    def __init__(self, count: int, width: int) -> None:
        self.positions, self.gradient = np.empty(count, np.int64), np.empty(count * width)
        scores, self.value = np.empty((count, width)), Value()
        self.scores = torch.from_numpy(scores)
        positions, given, self.gradient_pointer = (
            c_void_p(each.ctypes.data) for each in (self.positions, scores, self.gradient)
        )
        self.arguments = (positions, c_size_t(count), given, c_size_t(width), byref(self.value))


class Loss(Goal):
    """`cross_entropy` for the rows of `data`, plus a penalty that meets the `expect` rules.

    Logits have a column for each label, on any device. It has no second derivative. `validation`
    is a table with the label column, or a pair of a table and its labels.
    """

    _room = _Room(0, 0)
    _unstepped: float = 0  # rows that were trained on before the first step

    def __call__(self, logits: torch.Tensor, rows: Any = None) -> torch.Tensor:
        """The mean loss of a minibatch. `rows` are its positions in the data; by default, all."""
        positions = self._positions(rows)
        if logits.dim() != 2 or positions.shape != logits.shape[:1]:
            raise UsageError(
                f"logits of shape {tuple(logits.shape)} need a row for each of the "
                f"{positions.size} `rows`, and a column for each label"
            )
        if self._room.scores.shape != logits.shape:
            self._room = _Room(*logits.shape)
        room, learns = self._room, logits.requires_grad and torch.is_grad_enabled()
        room.positions[:] = positions
        room.scores.copy_(logits.detach())
        wanted = room.gradient_pointer if learns else None
        call("pv_objective_evaluate_rows", self._handle, *room.arguments, wanted)
        count = max(len(positions), 1)
        mean = (room.value.loss + room.value.penalty) / count
        if not learns:
            return logits.new_full((), mean)
        self._miss_step(count)
        flat = logits.reshape(-1)
        if flat.itemsize < 4:  # Small slopes would vanish before a GradScaler could scale them.
            flat = flat.float()
        # This has the right gradient, and is then given the right value.
        loss = flat.dot(torch.from_numpy(room.gradient / count).to(flat))
        loss.detach().fill_(mean)
        return loss

    def step(self, logits: torch.Tensor, validation: torch.Tensor | None = None) -> bool:
        """Takes the logits of all the rows, after each epoch, and moves the multipliers.

        Returns whether every limit is met with its margin, on the validation rows if there are
        any. The figures are then in `expectations`.
        """
        if validation is None and self.report["validation_rows"]:
            raise UsageError("give the logits of the validation rows too: `step(logits, theirs)`")
        if validation is not None:
            self._validate(as_matrix(validation))
        self._unstepped = -np.inf
        return self._step(as_matrix(logits), EPOCH_RATE)

    def _positions(self, rows: Any) -> Any:
        if rows is None or isinstance(rows, slice):
            return np.arange(*(rows or slice(None)).indices(len(self.y)))
        positions = rows.numpy(force=True) if isinstance(rows, torch.Tensor) else np.asarray(rows)
        if positions.dtype == np.bool_ and positions.shape == self.y.shape:
            return np.flatnonzero(positions)
        if positions.dtype.kind not in "iu" and positions.size:
            raise UsageError(f"`rows` must be positions in the data, not {positions.dtype}")
        return positions

    def _miss_step(self, count: int) -> None:
        self._unstepped += count
        if self._unstepped > MOST_EPOCHS_UNSTEPPED * len(self.y):
            self._unstepped = -np.inf
            if rule := self.rules._first("statistical"):
                warn(f"rule `{rule}` does nothing until `step` is called, as after each epoch")
