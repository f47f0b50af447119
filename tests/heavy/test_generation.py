"""The logits processor under each of `generate`'s methods, on a tiny model with random weights."""

import proviso as pv
import pytest
import tokenizers
import torch
import transformers

TOKENS = ["<end>", *"abdgo ", "<reserved>"]
END, A, B = range(3)


def tokenizer_of(tokens):
    inner = tokenizers.Tokenizer(tokenizers.models.BPE({x: at for at, x in enumerate(tokens)}, []))
    inner.decoder = tokenizers.decoders.Fuse()
    inner.add_special_tokens(["<reserved>"])
    return transformers.PreTrainedTokenizerFast(tokenizer_object=inner, eos_token="<end>")


TOKENIZER = tokenizer_of(TOKENS)


@pytest.fixture
def processor(tmp_path):
    def make(rules, tokenizer=TOKENIZER, reorder=lambda lines: lines):
        pv.transformers.write_vocabulary(tokenizer, path := tmp_path / "vocabulary.csv")
        header, *lines = path.read_text().splitlines()
        path.write_text("\n".join([header, *reorder(lines)]))
        head = 'labels id from "vocabulary.csv" (piece: exact text, special: bool)\n'
        text = f"{head}input text: exact text\ninput position: integer\n{rules}"
        compiled = pv.compile(tmp_path / "r.req", text=text, engine="interpret")
        return pv.transformers.LogitsProcessor(compiled, tokenizer)

    return make


def texts(processor, seed=0, prompts=("a",), **settings):
    torch.manual_seed(seed)
    sizes = {"n_embd": 8, "n_layer": 1, "n_head": 1, "bos_token_id": END, "eos_token_id": END}
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=len(TOKENS), **sizes))
    tokens = model.eval().generate(
        torch.tensor([TOKENIZER.encode(prompt) for prompt in prompts]),
        logits_processor=[processor],
        **{"max_new_tokens": 6, "pad_token_id": END, **settings},
    )
    return TOKENIZER.batch_decode(tokens, skip_special_tokens=True)


def left_open(processor, tokens, width=None):
    scores = processor(torch.tensor([tokens]), torch.zeros(1, width or len(TOKENS)))
    return set(scores[0].isfinite().nonzero().flatten().tolist())


NO_DOG = r"rule r: forbid when join(text, label.piece) matches /\bdog/"
DO = [TOKENS.index(letter) for letter in "do"]
ALL_BUT_G = set(range(len(TOKENS))) - {TOKENS.index("g")}


def test_a_reserved_token_does_not_split_a_word(processor):
    assert left_open(processor(NO_DOG), [*DO, TOKENS.index("<reserved>")]) == ALL_BUT_G


def test_labels_are_matched_to_tokens_by_name(processor):
    assert left_open(processor(NO_DOG, reorder=reversed), DO) == ALL_BUT_G
    with pytest.raises(pv.UsageError, match="no token's id"):
        processor(NO_DOG, reorder=lambda lines: ["9" + line for line in lines])


def test_logits_may_be_narrower_or_wider_than_a_large_vocabulary(processor):
    tokens = [*TOKENS, *(f"t{at}" for at in range(262_145 - len(TOKENS)))]
    large = processor(NO_DOG, tokenizer_of(tokens))
    for width in 262_144, 262_208:
        assert left_open(large, DO, width) == set(range(min(width, 262_145))) - {TOKENS.index("g")}


ONLY_ABB = """rule r:
    require label.piece == "b" when text in {"a", "ab"}
    require label == 0 when text == "abb"
    forbid when text not in {"a", "ab", "abb"}
"""


@pytest.mark.parametrize("fallback", ["", "fallback stop\n"])
@pytest.mark.parametrize("sampled", [False, True])
def test_dead_beams_are_neither_an_error_nor_output(processor, fallback, sampled):
    tight = processor(fallback + ONLY_ABB)
    for seed in range(5):
        assert texts(tight, seed, num_beams=3, do_sample=sampled) == ["abb"]
        try:
            several = texts(tight, seed, num_beams=3, do_sample=sampled, num_return_sequences=3)
        except pv.ProvisoError as refusal:
            assert "num_return_sequences" in str(refusal)
        else:
            assert several == ["abb"] * 3


def test_a_text_that_has_ended_is_no_error(processor):
    rules = """rule r:
        require label == 0 when text == "b"
        forbid when text == "bd"
        require label.piece == "a" when text starts with "a"
    """
    pad = TOKENS.index("d")
    assert texts(processor(rules), prompts=("a", "b"), pad_token_id=pad)[0] == "a" * 7


@pytest.mark.parametrize(
    "ban", [{"bad_words_ids": [[B]]}, {"suppress_tokens": [B]}, {"min_new_tokens": 5}]
)
@pytest.mark.parametrize("fallback", ["", "fallback stop\n"])
def test_another_settings_ban_is_never_lifted(processor, ban, fallback):
    with pytest.raises(pv.ProvisoError, match="banned by another setting"):
        texts(processor(fallback + ONLY_ABB), **ban)


def test_with_nothing_allowed_a_text_ends_only_under_a_fallback(processor):
    rules = 'rule r: require label.piece == "b" and position < 3'
    assert texts(processor("fallback stop\n" + rules)) == ["abb"]
    with pytest.raises(pv.ProvisoError, match="allow no token after 'abb'"):
        texts(processor(rules))
