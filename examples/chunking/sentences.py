"""Writes synthetic tagged sentences: `sentences.py COUNT SEED`.

The first word of a name usually shows its kind. The later words are shared by all kinds, and some
are plain words too, as "Hill" is in a person, a place, a firm and a landscape.
"""

import random
import sys

KINDS = {"person": 5, "place": 3, "firm": 2}  # how common each is


def word(rng: random.Random, stem: str, vocabulary: int) -> str:
    """Low numbers are the commonest, as words are."""
    return f"{stem}{int(vocabulary ** rng.random())}"


def name(rng: random.Random) -> list[tuple[str, str]]:
    (kind,) = rng.choices(list(KINDS), list(KINDS.values()))
    first = word(rng, "shared", 100) if rng.random() < 0.15 else word(rng, kind, 200)
    rest = [word(rng, "shared", 100) for _ in range(rng.choice([0, 1, 1, 2]))]
    return [(first, f"B-{kind}"), *((each, f"I-{kind}") for each in rest)]


def sentence(rng: random.Random) -> list[tuple[str, str]]:
    words = []
    for _ in range(rng.randint(4, 12)):
        if rng.random() < 0.2:
            words += name(rng)
        else:
            words.append((word(rng, "shared" if rng.random() < 0.15 else "plain", 500), "O"))
    return words


def main(count: int, seed: int) -> None:
    rng = random.Random(seed)
    print("sentence,word,tag")
    for number in range(1, count + 1):
        for text, tag in sentence(rng):
            print(f"{number},{text},{tag}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
