"""No banned word, however it is split into tokens."""

import itertools
import shutil

import proviso as pv
import pytest
import torch
from harness import ROOT
from transformers import AutoTokenizer

from examples.language_model import generate


def test_sampled_texts(tmp_path):
    with pytest.raises(SystemExit) as ended:
        generate.main(tmp_path)
    assert ended.value.code == 0


def test_every_split_of_a_word_is_stopped(tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(generate.MODEL)
    pv.transformers.write_vocabulary(tokenizer, tmp_path / "vocabulary.csv")
    path = shutil.copy(ROOT / "examples/language_model/words.req", tmp_path)
    processor = pv.transformers.LogitsProcessor(path, tokenizer)

    def passes(pieces):
        tokens = tokenizer.encode("A")
        for token in (token for piece in pieces for token in tokenizer.encode(piece)):
            scores = processor(torch.tensor([tokens]), torch.zeros(1, len(tokenizer)))
            if scores[0, token] == -torch.inf:
                return False
            tokens.append(token)
        return True

    for word, allowed in (" puppy", False), (" DoG", False), (" scat", True):
        for cuts in itertools.product(["", "|"], repeat=len(word) - 1):
            split = "".join(a + b for a, b in zip(word, (*cuts, ""), strict=True)).split("|")
            assert passes(split) == allowed, split


@pytest.mark.parametrize(
    ("condition", "word", "other"),
    [
        ("join(last_word, label.piece) matches /café/", "café", "cafè"),
        ("label.piece matches /é/", "café", "cafè"),
        ("label.piece matches /😀/", "a😀", "a😁"),
        (r"join(last_word, label.piece) matches /\x{915}\x{94d}\x{937}/", "क्ष", "क्त"),
    ],
)
def test_a_word_cannot_be_spelt_in_bytes(tmp_path, condition, word, other):
    tokenizer = AutoTokenizer.from_pretrained(generate.MODEL)
    pv.transformers.write_vocabulary(tokenizer, tmp_path / "vocabulary.csv")
    text = 'labels id from "vocabulary.csv" (piece: exact text)\ninput last_word: exact text\n'
    rules = pv.compile(tmp_path / "r.req", text=f"{text}rule r: forbid when {condition}")
    processor = pv.transformers.LogitsProcessor(rules, tokenizer)

    def passes(spelt):
        letters = "".join(tokenizer.tokenize(f"A {spelt}"))  # One for each byte.
        tokens = tokenizer.convert_tokens_to_ids(list(letters))
        assert tokenizer.decode(tokens) == f"A {spelt}"
        return all(
            processor(torch.tensor([tokens[:at]]), torch.zeros(1, len(tokenizer)))[0, tokens[at]]
            == 0
            for at in range(1, len(tokens))
        )

    assert passes(other) and not passes(word)
