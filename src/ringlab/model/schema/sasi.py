"""What a SASI index can look up, and how its analyzer turns text into terms."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from typing import Final

SASI_CLASS: Final = "org.apache.cassandra.index.sasi.SASIIndex"
ANALYZER_PACKAGE: Final = "org.apache.cassandra.index.sasi.analyzer."
ANALYZERS: Final = ("NoOpAnalyzer", "NonTokenizingAnalyzer", "DelimiterAnalyzer", "StandardAnalyzer")

# The four kinds of LIKE, each with its test of an indexed term against a sought one.
LIKE_TESTS: Final[dict[str, Callable[[bytes, bytes], bool]]] = {
    "LIKE '<term>'": bytes.__eq__,
    "LIKE '<term>%'": bytes.startswith,
    "LIKE '%<term>'": bytes.endswith,
    "LIKE '%<term>%'": bytes.__contains__,
}
LIKE_WHOLE, LIKE_PREFIX, LIKE_SUFFIX, LIKE_CONTAINS = LIKE_TESTS

_RANGES: Final = ("<", "<=", ">", ">=")
MODES: Final = {  # The operators that each mode can look up.
    "PREFIX": ("=", LIKE_WHOLE, LIKE_PREFIX, *_RANGES),
    "CONTAINS": ("=", *LIKE_TESTS),
    "SPARSE": ("=", *_RANGES),
}

_LONGEST_WORD: Final = 255
# Cassandra's code for Finnish is "fl". It leaves the words of any other language as they are.
_STEMMERS: Final = {
    "da": "danish", "de": "german", "en": "english", "es": "spanish", "fl": "finnish", "fr": "french",
    "hu": "hungarian", "it": "italian", "nl": "dutch", "no": "norwegian", "pt": "portuguese",
    "ro": "romanian", "ru": "russian", "sv": "swedish", "tr": "turkish",
}  # fmt: skip


class Sasi:
    """The options of one SASI index. `is_text` says whether its column is of type `text` or `ascii`."""

    def __init__(self, options: Mapping[str, str], is_text: bool) -> None:
        self._options = options
        self.is_text = is_text
        self.mode = options.get("mode", "PREFIX").upper()
        named = options.get("analyzer_class", "").removeprefix(ANALYZER_PACKAGE)
        self.is_analyzed = self.is_on("analyzed", default=bool(named))
        self.analyzer = (named or "StandardAnalyzer") if self.is_analyzed and is_text else "NoOpAnalyzer"

    def is_on(self, option: str, default: bool = False) -> bool:
        return self._options[option].lower() == "true" if option in self._options else default

    def supports(self, operator: str) -> bool:
        if self.analyzer in ("DelimiterAnalyzer", "StandardAnalyzer") and (
            operator == "=" or (operator == LIKE_PREFIX and self.mode == "CONTAINS")
        ):
            return False
        return operator in MODES[self.mode] and operator not in (_RANGES if self.is_text else LIKE_TESTS)

    def terms(self, value: bytes) -> list[bytes]:
        """Returns the terms of a text, whether it is a column's value or what a query seeks."""
        if self.analyzer == "NoOpAnalyzer":
            return [value]
        text = value.decode()
        if self.analyzer == "DelimiterAnalyzer":
            return [part.encode() for part in text.split(self._options.get("delimiter", ",")) if part]
        terms = self._words(text) if self.analyzer == "StandardAnalyzer" else [self._whole(text)]
        return [unicodedata.normalize("NFC", term).encode() for term in terms]

    def _whole(self, text: str) -> str:
        if self.is_on("normalize_lowercase") or not self.is_on("case_sensitive", default=True):
            return text.lower()
        return text.upper() if self.is_on("normalize_uppercase") else text

    def _words(self, text: str) -> Iterable[str]:
        words: Iterable[str] = (
            word for word in _word_pattern().findall(text) if len(word) <= _LONGEST_WORD and word.strip("_")
        )
        if self.is_on("tokenization_normalize_lowercase"):
            words = map(str.lower, words)
        if self.is_on("tokenization_normalize_uppercase"):
            words = map(str.upper, words)
        language = _STEMMERS.get(self._options.get("tokenization_locale", "")[:2].lower())
        if language and self.is_on("tokenization_enable_stemming"):
            return map(_stemmer(language), words)
        return words


@cache
def _word_pattern() -> re.Pattern[str]:
    """Finds words by the main rules of Unicode's text segmentation (UAX #29).

    Some punctuation joins two letters or two digits, as in "it's" and "3.14". An ideograph or a hiragana is a
    word by itself.
    """
    marks = "".join(char for char in map(chr, range(0x300, 0x3100)) if unicodedata.category(char)[0] == "M")
    alone, katakana = r"\u3040-\u309f\u3400-\u9fff\uf900-\ufaff\U00020000-\U0002ffff", r"\u30a1-\u30fa\u30fc"
    part, letter = rf"(?:[^\W{alone}{katakana}][{marks}]*)+", rf"[^\W\d_{alone}{katakana}]"
    joint = rf"(?<={letter})[.:'\u00b7\u2019](?={letter})|(?<=\d)[.,;'\u2019](?=\d)"
    return re.compile(rf"[{alone}]|[{katakana}]+|{part}(?:(?:{joint}){part})*")


@cache
def _stemmer(language: str) -> Callable[[str], str]:
    import snowballstemmer  # Few indexes need it, so a node starts without it.

    return lru_cache(maxsize=10_000)(snowballstemmer.stemmer(language).stemWord)
