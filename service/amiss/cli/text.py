"""Users' text, made safe to print."""


def printable(text: str) -> str:
    r"""The text with its control characters spelt out, so that it cannot steer the terminal.

    >>> print(printable("wéb\x1b[2J\n"))
    wéb\x1b[2J\n
    """
    return text if text.isprintable() else "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
