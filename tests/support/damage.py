"""Seeded damage to text and bytes. FUZZ_ROUNDS multiplies the length of a run; FUZZ_SEED varies it."""

import os
import re
from random import Random

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1"))
SEED = os.environ.get("FUZZ_SEED", "0")

_WORD = re.compile(r"'[^'\n]*'|[\w.]+|\s+|.", re.DOTALL)
_EDGES = [
    *("0", "-1", "1", "128", "65536", "2147483647", "2147483648", "-2147483649", "9223372036854775807"),
    *("-9223372036854775808", "9" * 30, "9" * 5000, "1e308", "1e-400", "1e999999999999", "1e-999999999"),
    *("0.0", "-0.0", "NaN", "Infinity", "null", "true", "''", '""', "[]", "{}", "()", "[[]]", "{{}}"),
    *("é", "²", "٣", "İ", "\U0001f600", "\xa0", "\u2028", "\ufeff", "\0", "\x1a", "\t", "\r", "\n", "\\"),
    *("x" * 300, "%s", "{0}", "\\ud800", "\\u0000", *"'\"()[]{}<>,.:;=+-*/%?#&!|"),
]


def random_for(name):
    return Random(f"{SEED}/{name}")


def words_of(text):
    return _WORD.findall(text)


def damaged_text(random, text, spares):
    """Most changes swap a word for one of its own sort, so that the damage gets past the first check."""
    words = words_of(text) or [""]
    for _ in range(random.choice((1, 1, 1, 2, 3))):
        at = random.choice([at for at, word in enumerate(words) if not word.isspace()] or [0])
        word, end = words[at], at + random.randint(1, 6)
        match random.randrange(10):
            case 0 | 1 | 2 | 3:
                alike = (spare for spare in random.choices(spares, k=40) if _sort(spare) == _sort(word))
                words[at] = next(alike, word)
            case 4 | 5:
                words[at] = random.choice(_EDGES)
            case 6:  # Inside a string, a quantity or a name.
                parts = re.findall(r"\d+|\w+|.", word, re.DOTALL) or [""]
                parts[random.randrange(len(parts))] = random.choice(_EDGES)
                words[at] = "".join(parts)
            case 7:
                words[at:end] = [""]
            case 8:
                words[at:end] *= random.choice((2, 2, 70))
            case 9:
                start = random.randrange(len(spares))
                words[at:at] = spares[start : start + random.randint(1, 8)]
    return "".join(words)


def damaged_bytes(random, data):
    at = random.randrange(len(data) + 1)
    length = random.choice((1, 1, 4, 8, 64, 512))
    match random.randrange(7):
        case 0:
            return data[:at]
        case 1:
            return data[:at] + data[at + length :]
        case 2:
            return data[:at] + random.randbytes(length) + data[at:]
        case 3:
            return data[: at + length] + data[at:]
        case 4:
            return data[:at] + random.choice((b"\0", b"\xff")) * length + data[at + length :]
        case _:
            return data[:at] + random.randbytes(length) + data[at + length :]


def _sort(word):
    first = word[:1]
    return first.isdigit(), first == "'", word.isupper(), first.islower()
