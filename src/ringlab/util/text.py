"""Small pieces of wording that messages and reports share."""

from collections.abc import Collection

WIDEST_VALUE = 200
_MAX_COMPARED_CHARS = 100  # Comparing words takes time that grows with the square of their length.


def printable(text: str) -> str:
    """Escapes control characters, so that a user's text cannot send commands to the terminal."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def decoded(data: bytes) -> str:
    """Returns the text of a user's file, in whichever encoding it was saved."""
    import chardet  # Imported here because it is slow to import, and seldom needed.

    return data.decode(chardet.detect(data, max_bytes=len(data) + 1)["encoding"] or "utf-8", errors="replace")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def clipped(text: str, width: int = WIDEST_VALUE, mark: str = "…") -> str:
    """Cuts text that is wider than `width`, and ends it with `mark`."""
    return text if len(text) <= width else text[: width - len(mark)] + mark


def suggestion(word: str, valid: Collection[str], otherwise: str = "") -> str:
    """Ends a message about an unknown word with the nearest valid one, or else `otherwise` or all of them."""
    from difflib import get_close_matches  # Only a mistake needs it.

    nearest = get_close_matches(word[:_MAX_COMPARED_CHARS].lower(), valid, n=1)
    return f"did you mean {nearest[0]}?" if nearest else otherwise or f"choose from {', '.join(valid)}"
