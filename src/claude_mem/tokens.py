"""Size estimates that need no tokenizer: Claude's is not public, and counting by API is a network call."""

CLIENT_LIMIT = 10_000  # UTF-16 units in one hook output; past it Claude Code shows the model only the first 2,000


def count_tokens(text: str) -> int:
    """A cautious estimate: a token per 3.5 ASCII characters and 1.2 for any other character."""
    ascii_count = len(text) if text.isascii() else len(text.encode("ascii", "ignore"))
    return -(-(ascii_count * 10 + (len(text) - ascii_count) * 42) // 35)


def count_units(text: str) -> int:
    """Length as JavaScript counts it."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def clip(text: str, tokens: int) -> str:
    """The start of `text` within `tokens`, with an ellipsis when it was cut."""
    if count_tokens(text) <= tokens:
        return text
    kept = text[: tokens * 4]
    while kept and (excess := count_tokens(kept) + 2 - tokens) > 0:
        kept = kept[: -max(1, excess * 2 // 3)]
    return kept.rstrip() + "…"
