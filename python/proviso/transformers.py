"""Holds a Hugging Face language model to rules whose labels are its tokens."""

import csv
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
import transformers

from proviso._native import FilePath
from proviso.errors import ProvisoError, UsageError
from proviso.rules import Rules, as_rules

# Written before a token and taken off again, since some tokenizers drop a first token's space.
ANCHOR = "a"


def _decode(tokenizer: Any, tokens: list[int]) -> str:
    return str(tokenizer.decode(tokens, clean_up_tokenization_spaces=False))


def write_vocabulary(tokenizer: Any, path: FilePath) -> None:
    """Writes a label file: each token's `id`, its `piece` of text, and what kind of token it is.

    A `special` token, such as the end of the text, has an empty piece. A `partial` one holds only
    some bytes of a character, so rules cannot see what it will spell.
    """
    anchor = tokenizer.encode(ANCHOR, add_special_tokens=False)
    start, special = len(_decode(tokenizer, anchor)), set(tokenizer.all_special_ids)
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(["id", "piece", "special", "partial"])
        for token in range(len(tokenizer)):
            piece = "" if token in special else _decode(tokenizer, [*anchor, token])[start:]
            partial = "\ufffd" in piece or "\0" in piece
            piece = piece.replace("\0", "\ufffd")
            writer.writerow([token, piece, int(token in special), int(partial)])


class LogitsProcessor(transformers.LogitsProcessor):
    """Gives every forbidden token a score of minus infinity. Label k is token k.

    The rules may declare any of these inputs, which describe the text so far, prompt included:
    `text`, `last_word` (the letters and digits at its end) and `position` (its tokens). `describe`
    takes the text and returns further inputs. Where no token is allowed, the text ends if the
    rules have a `fallback`; otherwise that is an error.
    """

    def __init__(
        self,
        rules: Rules | FilePath,
        tokenizer: Any,
        describe: Callable[[str], Mapping[str, Any]] | None = None,
    ) -> None:
        self.rules, self.tokenizer, self.describe = as_rules(rules), tokenizer, describe
        if len(self.rules.labels) != len(tokenizer):
            raise UsageError(
                f"the rules have {len(self.rules.labels)} labels, but the tokenizer has "
                f"{len(tokenizer)} tokens; `write_vocabulary` makes the label file"
            )
        if any("batch" in rule["kinds"] for rule in self.rules.info["rules"]):
            raise UsageError("tokens come one at a time, so they cannot obey batch rules")
        self._special = set(tokenizer.all_special_ids)

    def _inputs(self, tokens: list[int]) -> dict[str, Any]:
        spoken = [token for token in tokens if token not in self._special]
        text = _decode(self.tokenizer, spoken).replace("\0", "\ufffd")
        last_word = re.split(r"\W", text)[-1]
        extra = self.describe(text) if self.describe else {}
        return {"text": text, "last_word": last_word, "position": len(spoken), **extra}

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        rows = [self._inputs(tokens) for tokens in input_ids.tolist()]
        masks = self.rules.mask({name: [row[name] for row in rows] for name in rows[0]})
        allowed = np.zeros(tuple(scores.shape), dtype=bool)  # Models may pad their vocabularies.
        allowed[:, : masks.shape[1]] = masks
        forbidden = torch.from_numpy(~allowed).to(scores.device)
        masked = scores.masked_fill(forbidden | scores.isnan(), -torch.inf)
        # Greedy search would take token 0 from a row with nothing left, forbidden or not.
        for row in masked.isneginf().all(dim=1).nonzero().flatten().tolist():
            if allowed[row].any():
                masked[row, ~forbidden[row]] = 0
            elif self.rules.fallback is not None and self.tokenizer.eos_token_id is not None:
                masked[row, self.tokenizer.eos_token_id] = 0
            else:
                raise ProvisoError(f"the rules allow no token after {rows[row]['text'][-60:]!r}")
        return masked
