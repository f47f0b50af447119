"""Holds a Hugging Face language model to rules whose labels are its tokens."""

import csv
import functools
import itertools
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from proviso._callers import callers
from proviso._native import FilePath
from proviso.errors import ProvisoError, UsageError
from proviso.rules import Rules, as_rules

# Written before a token and taken off again, since some tokenizers drop a first token's space.
ANCHOR = "a"
# What bytes that make no character decode to.
BROKEN = "\ufffd"


def _decode(tokenizer: Any, tokens: list[int]) -> str:
    return str(tokenizer.decode(tokens, clean_up_tokenization_spaces=False)).replace("\0", BROKEN)


def _special_tokens(tokenizer: Any) -> set[int]:
    """Those that `skip_special_tokens` drops. `all_special_ids` lacks the reserved ones."""
    added = getattr(tokenizer, "added_tokens_decoder", {})
    return {*tokenizer.all_special_ids, *(at for at, token in added.items() if token.special)}


def _pieces(tokenizer: Any) -> list[str]:
    """The text that each token adds."""
    anchor = tokenizer.encode(ANCHOR, add_special_tokens=False)
    start, special = len(_decode(tokenizer, anchor)), _special_tokens(tokenizer)
    tokens = range(len(tokenizer))
    return ["" if at in special else _decode(tokenizer, [*anchor, at])[start:] for at in tokens]


def write_vocabulary(tokenizer: Any, path: FilePath) -> None:
    """Writes a label file: each token's `id`, its `piece` of text, and what kind of token it is.

    A `special` token, such as the end of the text, has an empty piece. A `partial` one holds only
    some bytes of a character, which its piece shows as U+FFFD.
    """
    special = _special_tokens(tokenizer)
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(["id", "piece", "special", "partial"])
        for token, piece in enumerate(_pieces(tokenizer)):
            writer.writerow([token, piece, int(token in special), int(BROKEN in piece)])


def _last_word(text: str) -> str:
    """Accents and vowel signs are part of it, though they are not in Python's `\\w`."""
    letters = itertools.takewhile(
        lambda each: each == "_" or unicodedata.category(each)[0] in "LMN", reversed(text)
    )
    return text[len(text) - len(list(letters)) :]


def _label_of_each_token(rules: Rules, tokenizer: Any) -> NDArray[np.intp]:
    """The labels are the tokens' ids, or else their names, in any order."""
    count = len(tokenizer)
    if len(rules.labels) != count:
        raise UsageError(
            f"the rules have {len(rules.labels)} labels, but the tokenizer has {count} tokens; "
            "`write_vocabulary` makes the label file"
        )
    positions = {label: at for at, label in enumerate(rules.labels)}
    names = [str(token) for token in range(count)]
    if positions.keys() != set(names):
        names = tokenizer.convert_ids_to_tokens(list(range(count)))
    if strange := positions.keys() - set(names):
        raise UsageError(
            f"the label `{min(strange)}` is no token's id or name; "
            "`write_vocabulary` makes the label file"
        )
    return np.array([positions[name] for name in names])


def _generation() -> Any:
    """The settings of the `generate` that is calling, which tells its processors nothing."""
    for module, frame in callers():
        if module.startswith("transformers.generation") and "generation_config" in frame.f_locals:
            return frame.f_locals["generation_config"]
    return None


class LogitsProcessor(transformers.LogitsProcessor):
    """Gives every forbidden token a score of minus infinity.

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
        for kind in ("batch", "statistical", "order", "avoid", "cost"):
            if rule := self.rules._first(kind):
                raise UsageError(
                    f"tokens are only masked, one at a time, so they cannot obey {kind} rules such "
                    f"as `{rule}`"
                )
        order = _label_of_each_token(self.rules, tokenizer)
        self._order = slice(None) if (order == np.arange(len(order))).all() else order
        self._special = _special_tokens(tokenizer)
        self._settings: Any = None
        # For each row of the last step: its state, and the tokens that were left open to it.
        self._last: dict[tuple[int, ...], tuple[str, torch.Tensor]] = {}

    def _masks(self, texts: list[tuple[str, int]]) -> NDArray[np.bool_]:
        """The tokens that the rules allow after each text, given with its position."""
        rows = [
            {"text": text, "last_word": _last_word(text), "position": position}
            | dict(self.describe(text) if self.describe else {})
            for text, position in texts
        ]
        table = {name: [row[name] for row in rows] for name in rows[0]}
        return self.rules._unpacked(self.rules._mask(table, {}))[:, self._order]

    @functools.cached_property
    def _vocabulary(self) -> tuple[dict[str, int], list[int]]:
        """The whole tokens by their pieces, and the partial ones."""
        pieces = list(enumerate(_pieces(self.tokenizer)))
        whole = {piece: token for token, piece in pieces if BROKEN not in piece}
        return whole, [token for token, piece in pieces if BROKEN in piece]

    def _judge_completions(self, spoken: list[int], text: str, allowed: NDArray[np.bool_]) -> None:
        """In the middle of a character, a token spells what its piece does not show.

        It is judged as the whole token that spells the same. Where there is none, it is judged
        after each character that it completes, and may not complete one that the rules mention.
        """
        whole, partial = self._vocabulary
        asked: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for token in (token for token in partial if allowed[token]):
            after = _decode(self.tokenizer, [*spoken, token])
            same = len(os.path.commonprefix([text, after]))
            if same == len(text) or not (spelt := after[same:].rstrip(BROKEN)):
                continue
            stem = text[:same]
            if spelt in whole:
                asked[stem].append((token, whole[spelt]))
            elif any(not x.isascii() and x in self.rules.info["source"] for x in spelt):
                allowed[token] = False
            else:
                for end in range(1, len(spelt) + 1):
                    asked[stem + spelt[:end]].append((token, token))
        if asked:
            masks = self._masks([(each, len(spoken)) for each in asked])
            for mask, pairs in zip(masks, asked.values(), strict=True):
                for token, judged_as in pairs:
                    allowed[token] &= mask[judged_as]

    def _state(self, tokens: list[int], ends: set[int]) -> str:
        """`generate` goes on passing rows that have ended, and beams of probability 0."""
        state, left_open = self._last.get(tuple(tokens[:-1]), ("live", None))
        if state != "live" or left_open is None:
            return state
        if tokens[-1] >= len(left_open) or not left_open[tokens[-1]]:
            return "dead"
        return "ended" if tokens[-1] in ends else "live"

    def _require_enough_beams(self, states: list[str], settings: Any) -> None:
        """A search that finds fewer texts than were asked for fills up with unfinished ones."""
        beams, wanted = settings.num_beams or 1, settings.num_return_sequences or 1
        groups = (states[at : at + beams] for at in range(0, len(states), beams))
        if beams > 1 and any(beams - group.count("dead") < wanted for group in groups):
            raise ProvisoError(
                f"the rules leave this beam search fewer texts than the {wanted} that it must "
                "return; lower `num_return_sequences`, or sample with `num_beams=1`"
            )

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        sequences, settings = input_ids.tolist(), _generation()
        ends = getattr(settings, "eos_token_id", None)
        ends = self.tokenizer.eos_token_id if ends is None else ends
        ends = [] if ends is None else np.ravel(ends).tolist()
        if settings is None or settings is not self._settings:  # Each call has its own copy.
            self._settings, self._last = settings, {}
        states = [self._state(tokens, set(ends)) for tokens in sequences]
        if settings is not None:
            self._require_enough_beams(states, settings)

        spoken = [[token for token in each if token not in self._special] for each in sequences]
        texts = [_decode(self.tokenizer, tokens) for tokens in spoken]
        masks = self._masks(list(zip(texts, map(len, spoken), strict=True)))
        for tokens, text, mask in zip(spoken, texts, masks, strict=True):
            if text.endswith(BROKEN):
                self._judge_completions(tokens, text, mask)
        # A model may pad its vocabulary, or have no scores for tokens that were added to it.
        allowed = np.zeros(tuple(scores.shape), dtype=bool)
        allowed[:, : masks.shape[1]] = masks[:, : allowed.shape[1]]
        forbidden = torch.from_numpy(~allowed).to(scores.device)
        masked = scores.masked_fill(forbidden | scores.isnan(), -torch.inf)
        # Greedy search would take token 0 from a row with nothing left, forbidden or not.
        for row in masked.isneginf().all(dim=1).nonzero().flatten().tolist():
            if states[row] == "live":
                masked[row, self._end(texts[row], allowed[row], scores[row], ends)] = 0
            else:
                masked[row, ends[0] if ends else 0] = 0
        left_open = ~masked.isneginf().cpu()
        self._last = dict(
            zip(map(tuple, sequences), zip(states, left_open, strict=True), strict=True)
        )
        return masked

    def _end(self, text: str, allowed: NDArray[np.bool_], scores: Any, ends: list[int]) -> int:
        """The token that ends a text with nothing left, if it may end."""
        open_ends = [end for end in ends if end < len(scores) and not scores[end].isneginf()]
        may_end = self.rules.fallback is not None and not allowed.any()
        if may_end and open_ends:
            return open_ends[0]
        if allowed.any() or (may_end and ends):
            raise ProvisoError(
                f"after {text[-60:]!r}, all that the rules allow is banned by another setting, "
                "such as `bad_words_ids` or `min_new_tokens`, or has a score of NaN"
            )
        raise ProvisoError(f"the rules allow no token after {text[-60:]!r}")
