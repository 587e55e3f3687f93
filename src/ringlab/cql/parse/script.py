"""Splits a script into its statements."""

import re
from collections.abc import Iterator

from ringlab.cql.parse.lexer import spans


def statements(script: str, unterminated: re.Pattern[str] | None = None) -> Iterator[tuple[int, str]]:
    """Yields each statement with its offset. A semicolon in a string, a comment or a batch ends nothing.

    If `unterminated` matches where a statement would start, its match is the statement, with no semicolon.
    """
    script += "\n"  # The newline ends a comment on the last line.
    start, words, tokens = 0, list[str](), spans(script, 0)
    while span := next(tokens, None):
        begin, end = span
        token = script[begin:end].upper()
        if token.isspace() or (token.startswith(("--", "//", "/*")) and len(token) > 2):
            continue
        if unterminated and not words and token != ";" and (whole := unterminated.match(script, begin)):
            yield begin, whole[0]
            tokens = spans(script, whole.end())
        elif token != ";" or (words[:1] == ["BEGIN"] and words[-2:] != ["APPLY", "BATCH"]):
            start = start if words else begin
            words.append(token)
        elif words:
            yield start, script[start:begin]
            words = []
    if words:
        yield start, script[start:]
