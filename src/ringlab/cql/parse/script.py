"""Splits a script into its statements."""

from collections.abc import Iterator

from ringlab.cql.parse.lexer import spans


def statements(script: str) -> Iterator[tuple[int, str]]:
    """Yields each statement with its offset. A semicolon in a string, a comment or a batch ends nothing."""
    script += "\n"  # The newline ends a comment on the last line.
    start, words = 0, list[str]()
    for begin, end in spans(script, 0):
        token = script[begin:end].upper()
        if token.isspace() or (token.startswith(("--", "//", "/*")) and len(token) > 2):
            continue
        if token != ";" or (words[:1] == ["BEGIN"] and words[-2:] != ["APPLY", "BATCH"]):
            start = start if words else begin
            words.append(token)
        elif words:
            yield start, script[start:begin]
            words = []
    if words:
        yield start, script[start:]
