"""Holds token ids, decoded text and rendered prompts to Transformers', tokenizers' and Jinja2's."""

import importlib.util
import itertools
import json
import os
import random
import subprocess
import unicodedata
from datetime import datetime
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoTokenizer
from transformers.utils import chat_template_utils

REPO = Path(__file__).resolve().parents[2]
TOOL = Path(os.environ.get("COHORT_BUILD", REPO / "build")) / "bin" / "peer_text"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
GPT2 = "distilbert/distilgpt2"
DATE = "2024-02-09"
LLAMA3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SAMPLES = [
    "",
    "It's 12345.678, isn't it? WE'LL see; they'Re 'ſ done.",
    "Steps:\n\n1. add  2\n\n\n  3. stop \n",
    "Grüße aus Köln, ça va? Привет, мир! Γειά σου. שלום עולם مرحبا ١٢٣",
    "今日は良い天気ですね。你好，世界！안녕하세요 สวัสดีครับ नमस्ते दुनिया",
    "🙂👍🏽 👨‍👩‍👧‍👦 🇩🇪 ❤️ 1️⃣ 🫨",
    "\ufeff a\u00a0b\u2003 c\u3000\u3000d\u180e e \u180e\u200b f\u2028\u0085g\x1c \x1fh\t\t\r\n\x0b\x0c \x00\x04  ",
    "e\u0301 é ﬁ ½ ² Ⅷ Å \u1100\u1161\u11a8 a\u0323\u0307",
    "def f(x):\n\treturn {'a': x**2}  # ok\n",
    "<|im_start|>user\n<|endoftext|><|im_end|> <|im_ <s> <|eot|>",
    "a <left> b <right>  c word sword word_ éword word. ﬁne fine <right> \n<left>",
    "a" * 5000 + " " * 5000 + "b",
]
CHATS = [
    [{"role": "user", "content": SAMPLES[4] + SAMPLES[5]}],
    [{"role": "system", "content": " Be brief.\n"}, {"role": "user", "content": SAMPLES[6]}],
    [
        {"role": "user", "content": "2 + 2?", "name": None},
        {"role": "assistant", "content": "<think>\nhm\n</think>\n\n4", "reasoning": "hm"},
        {"role": "user", "content": SAMPLES[8]},
    ],
    [
        {"role": "user", "content": "Weather?"},
        {
            "role": "assistant",
            "content": "",
            "tool_calls": [
                {
                    "type": "function",
                    "id": "call12345",
                    "function": {"name": "look", "arguments": {"city": "Köln <&>", "days": [1, 2.5], "all": True}},
                }
            ],
        },
        {"role": "tool", "name": "look", "tool_call_id": "call12345", "content": "rain"},
    ],
    [{"role": "user", "content": [{"type": "text", "text": "In parts"}]}],
]


def random_texts(count):
    rng = random.Random(1)
    pool = "".join(SAMPLES[:-1])

    def piece():
        start = rng.randrange(len(pool))
        return rng.choice([pool[start : start + rng.randint(1, 12)], rng.choice(pool), rng.choice(" \n") * (start % 3)])

    return ["".join(piece() for _ in range(rng.randint(1, 12))) for _ in range(count)]


@pytest.fixture
def cohort():
    """Asks the engine; gives None where it reports an error, unless `check` is set."""
    with subprocess.Popen([TOOL], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def ask(action, check=True, **fields):
            process.stdin.write(json.dumps({"do": action, **fields}, default=str).encode() + b"\n")
            process.stdin.flush()
            reply = json.loads(process.stdout.readline())
            assert not check or "error" not in reply, reply["error"]
            return reply.get("result")

        yield ask


@pytest.fixture(autouse=True)
def fixed_date(monkeypatch):
    class Fixed(datetime):
        @classmethod
        def now(cls):
            return datetime.fromisoformat(DATE)

    monkeypatch.setattr(chat_template_utils, "datetime", Fixed)


def hub_folder(name):
    return snapshot_download(name, allow_patterns=["*.json", "*.jinja"])


def trained(pre_tokenizer, normalizer=None, **options):
    tokenizer = Tokenizer(models.BPE(**options))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.decoder = decoders.ByteLevel()
    # Trained without splitting, the merges cross word boundaries, so that a wrong split changes the ids.
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=1500, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(random_texts(300), trainer)
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.normalizer = normalizer
    return tokenizer


def then_bytes(*steps):
    return pre_tokenizers.Sequence([*steps, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)])


@pytest.fixture(scope="module")
def llama3_folder(tmp_path_factory):
    split = pre_tokenizers.Split(Regex(LLAMA3_WORDS), "isolated")
    tokenizer = trained(then_bytes(split), normalizers.NFKC(), ignore_merges=True)
    tokenizer.add_special_tokens(["<s>"])
    tokenizer.add_tokens(
        [
            AddedToken("<|eot|>", normalized=False),
            AddedToken("<left>", lstrip=True, normalized=False),
            AddedToken("<right>", rstrip=True, normalized=False),
            AddedToken("word", single_word=True),
            AddedToken("ﬁne", normalized=True),
        ]
    )
    start = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", tokenizer.token_to_id("<s>"))])
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), start])
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "bos_token": "<s>",
        "eos_token": "<|eot|>",
        "additional_special_tokens": ["<|im_end|>"],
        "added_tokens_decoder": {tokenizer.get_vocab_size(): {"content": "<|im_start|>", "special": True}},
        "chat_template": "{{ bos_token }}{% for m in messages %}\n[{{ m.role }}]{{ m.content | trim }}{{ eos_token }}"
        "{% endfor %}{{ strftime_now('%d %b %Y') if add_generation_prompt }}",
    }
    folder = tmp_path_factory.mktemp("llama3")
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture(params=[SMOLLM, GPT2, "llama3"])
def folder(request, llama3_folder):
    return llama3_folder if request.param == "llama3" else hub_folder(request.param)


def assert_same_tokenizer(cohort, reference, count):
    for text, special in itertools.product(SAMPLES + random_texts(count), [False, True]):
        ids = reference.encode(text, add_special_tokens=special)
        assert cohort("encode", text=text, special=special) == ids, ascii(text)
        assert cohort("decode", ids=ids, skip=special) == reference.decode(ids, skip_special_tokens=special)
    rng = random.Random(2)
    bounds = [300, len(reference) + 20]
    for _ in range(count):
        ids = [rng.randrange(rng.choice(bounds)) for _ in range(8)]
        assert cohort("decode", ids=ids) == reference.decode(ids)


def test_ids_and_text(cohort, folder):
    reference = AutoTokenizer.from_pretrained(folder)
    facts = cohort("load", folder=folder)
    assert facts["size"] == len(reference)
    assert facts["named"] == reference.special_tokens_map
    assert facts["end"] == [reference.eos_token_id]
    assert facts["pad"] == (reference.pad_token_id if reference.pad_token else reference.eos_token_id)
    assert_same_tokenizer(cohort, reference, 600)


def test_prompts(cohort, folder):
    reference = AutoTokenizer.from_pretrained(folder)
    cohort("load", folder=folder)
    for text in SAMPLES[1:]:
        assert cohort("prompt", prompt=text, chat=False) == {"text": text, "tokens": reference.encode(text)}
    for chat in CHATS[:-1] if reference.chat_template else []:
        assert cohort("prompt", prompt=chat, date=DATE) == {
            "text": reference.apply_chat_template(chat, add_generation_prompt=True, tokenize=False),
            "tokens": reference.apply_chat_template(chat, add_generation_prompt=True, return_dict=False),
        }


def test_saved_copies_load_alike(cohort, folder, tmp_path):
    facts = cohort("load", folder=folder)
    cohort("save", folder=tmp_path)
    copy = AutoTokenizer.from_pretrained(tmp_path)
    assert copy.chat_template == AutoTokenizer.from_pretrained(folder).chat_template
    assert_same_tokenizer(cohort, copy, 50)
    assert cohort("load", folder=tmp_path) == facts
    assert_same_tokenizer(cohort, copy, 50)


def test_transformers_loads_the_byte_tokenizer(cohort, tmp_path):
    cohort("save", folder=tmp_path)
    reference = AutoTokenizer.from_pretrained(tmp_path)
    assert reference.encode(SAMPLES[5] + reference.eos_token) == [*SAMPLES[5].encode(), 256]
    assert_same_tokenizer(cohort, reference, 300)


def assert_same_ids(cohort, tokenizer, folder, texts):
    tokenizer.save(str(folder / "tokenizer.json"))
    cohort("load", folder=folder)
    for text in texts:
        assert cohort("encode", text=text) == tokenizer.encode(text).ids, (tokenizer.pre_tokenizer, ascii(text[:200]))


def test_pre_tokenizers(cohort, tmp_path):
    behaviors = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
    patterns = [" ", ".", Regex(r"\s"), Regex(r"\w+|^\W"), Regex(r"[\w']*")]
    steps = [then_bytes(pre_tokenizers.Split(*row)) for row in itertools.product(patterns, behaviors, [False, True])]
    steps += [
        pre_tokenizers.Sequence([pre_tokenizers.Digits(individual), pre_tokenizers.ByteLevel(add_prefix_space=space)])
        for individual, space in itertools.product([False, True], repeat=2)
    ]
    steps.append(pre_tokenizers.Sequence([pre_tokenizers.ByteLevel(), pre_tokenizers.Digits()]))
    tokenizer = trained(steps[0])
    texts = SAMPLES[:-1] + random_texts(30)
    for step in steps:
        tokenizer.pre_tokenizer = step
        assert_same_ids(cohort, tokenizer, tmp_path, texts)


def test_classes_and_normal_forms_of_every_character(cohort, tmp_path):
    # Characters newer than Unicode 14 may differ, as docs/text.md says; Python 3.11 knows just those up to 14.
    codes = itertools.chain(range(0x3400), range(0xA000, 0xAC80), range(0xF900, 0x11000), range(0x1D000, 0x1FC00))
    known = [chr(code) for code in codes if unicodedata.category(chr(code)) != "Cn"]
    lines = ["".join(known[i : i + 200]) for i in range(0, len(known), 200)]
    tokenizer = trained(then_bytes())
    for pattern in [r"\s", r"\S", r"\p{L}", r"\p{N}", r"[^\s\p{L}\p{N}]"]:
        tokenizer.pre_tokenizer = then_bytes(pre_tokenizers.Split(Regex(pattern), "removed"))
        assert_same_ids(cohort, tokenizer, tmp_path, lines)
    tokenizer.pre_tokenizer = then_bytes()
    for form in [normalizers.NFC(), normalizers.NFD(), normalizers.NFKC(), normalizers.NFKD()]:
        tokenizer.normalizer = form
        assert_same_ids(cohort, tokenizer, tmp_path, lines)


def or_none(action, *arguments, **named):
    try:
        return action(*arguments, **named)
    except Exception:
        return None


def jinja2_output(template, variables):
    return or_none(lambda: chat_template_utils._compile_jinja_template(template).render(**variables))


def assert_same_output(cohort, template, variables):
    expected = jinja2_output(template, variables)
    rendered = cohort("render", check=expected is not None, template=template, variables=variables, date=DATE)
    assert rendered == expected, template


def test_recorded_cases_are_what_jinja2_renders(cohort):
    recorded = json.loads((REPO / "tests/text/jinja_cases.json").read_text())
    for case in recorded["cases"]:
        assert jinja2_output(case["template"], recorded["variables"]) == case["output"]
        assert_same_output(cohort, case["template"], recorded["variables"])


def test_random_white_space_control(cohort):
    rng = random.Random(3)

    def tag(opening, inside, closing):
        data = "".join(rng.choices(["a", " ", "\t", "\n", "\r\n", "\u00a0"], k=rng.randrange(4)))
        return data + opening + rng.choice(["", "", "-", "+"]) + inside + rng.choice(["", "", "-", "+"]) + closing

    def part():
        block = rng.choice([(" if true ", " endif "), (" raw ", " endraw ")])
        choices = [tag("{{", " 1 ", "}}"), tag("{#", " c ", "#}"), "".join(tag("{%", word, "%}") for word in block)]
        return rng.choice(choices) + rng.choice(["", "\n", " "])

    for _ in range(600):
        assert_same_output(cohort, part() + part(), {})


def test_random_expressions(cohort):
    rng = random.Random(4)
    variables = {"i": 3, "j": -2, "x": 1.5, "s": "aé b", "e": "", "l": [1, "a"], "d": {"a": 1}, "t": True, "z": None}
    binary = ["+", "-", "*", "/", "//", "~", "==", "!=", "<", ">=", "and", "or"]
    forms = [f"{{}} {symbol} {{}}" for symbol in binary]
    forms += ["({})", "(not {})", "-{}", "({} if {} else {})", "[{}, {}]", "({})[i]", "({})[j:]", "({})[::j]"]
    forms += [f"{{}} | {name}" for name in ["length", "string", "list", "first", "int", "trim", "tojson", "join"]]
    forms += ["({} in l)", "({} not in s)", "(({}) is number)", "(i % ({}))"]

    def expression(depth):
        if depth == 0:
            return rng.choice([*variables, "missing"])
        return rng.choice(forms).format(*(expression(rng.randrange(depth)) for _ in range(3)))

    for _ in range(1000):
        assert_same_output(cohort, "{{ " + expression(3) + " }}", variables)


def test_the_chat_templates_that_trl_ships(cohort, llama3_folder):
    reference = AutoTokenizer.from_pretrained(llama3_folder)
    cohort("load", folder=llama3_folder)
    shipped = (Path(importlib.util.find_spec("trl").origin).parent / "chat_templates").glob("*.jinja")
    paths = sorted(path for path in shipped if not path.stem.endswith("_training"))
    assert paths
    different = []
    for path, chat in itertools.product(paths, CHATS):
        template = path.read_text()
        expected = or_none(
            reference.apply_chat_template, chat, chat_template=template, add_generation_prompt=True, tokenize=False
        )
        prompt = cohort("prompt", check=False, prompt=chat, template=template, date=DATE)
        if (prompt and prompt["text"]) != expected:
            different.append((path.name, CHATS.index(chat)))
    assert not different
