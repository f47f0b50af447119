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
