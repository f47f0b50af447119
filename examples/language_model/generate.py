"""Samples 200 texts from distilgpt2 with and without the rules, on the same seeds."""

import re
import shutil
import sys
from pathlib import Path
from typing import Any

import proviso
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "distilbert/distilgpt2"
PROMPT = "The vet opened the door of the clinic, and in came a little"
BANNED = re.compile(r"\b(dog|cat|pupp|kitt)", re.IGNORECASE)
SEEDS, TEXTS_FOR_EACH = 4, 50


def sample(model: Any, tokenizer: Any, processors: list[Any]) -> list[str]:
    texts = []
    for seed in range(SEEDS):
        torch.manual_seed(seed)
        tokens = model.generate(
            **tokenizer(PROMPT, return_tensors="pt"),
            logits_processor=processors,
            do_sample=True,
            max_new_tokens=12,
            num_return_sequences=TEXTS_FOR_EACH,
            pad_token_id=tokenizer.eos_token_id,
        )
        texts += tokenizer.batch_decode(tokens, skip_special_tokens=True)
    return texts


def main(folder: Path) -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL)
    proviso.transformers.write_vocabulary(tokenizer, folder / "vocabulary.csv")
    rules = proviso.compile(shutil.copy(Path(__file__).with_name("words.req"), folder))
    free = sample(model, tokenizer, [])
    held = sample(model, tokenizer, [proviso.transformers.LogitsProcessor(rules, tokenizer)])
    breaking = [at for at, text in enumerate(free) if BANNED.search(text)]
    still = sum(bool(BANNED.search(text)) for text in held)
    for at in breaking[:3]:
        print(f"no rules:   {free[at]!r}\nwith rules: {held[at]!r}\n")
    print(f"Of {len(free)}, a banned word is in {len(breaking)} with no rules and {still} with.")
    sys.exit(0 if breaking and not still else 1)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
