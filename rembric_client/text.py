"""Plain text helpers that the client and the server share."""


def repair(text: str) -> str:
    """Drops NULs, which PostgreSQL cannot hold, and replaces half an emoji, which UTF-8 cannot."""
    text = text.replace("\0", "")
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def snippet(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def one_line(text: str) -> str:
    return " ".join(text.split())
