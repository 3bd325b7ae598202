"""A Prometheus series' labels as a key, and back."""

import re
from collections.abc import Mapping

NAME = "__name__"
FIELD = "value"
"""The one field of a series' records."""

_BARE = r'[^{}=,"\\\s]+'
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_IS_BARE = re.compile(_BARE).fullmatch
_WORD = re.compile(f"{_BARE}|{_QUOTED}")
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def key_of(labels: Mapping[str, str]) -> str:
    r"""Whatever could be taken for punctuation is quoted, so two series never share a key.

    >>> print(key_of({"path": 'C:\\"x"', "__name__": "disk_free", "odd name": "1"}))
    disk_free{"odd name"="1",path="C:\\\"x\""}
    """
    pairs = ",".join(f"{_word(name)}={_quoted(value)}" for name, value in sorted(labels.items()) if name != NAME)
    return (_word(labels[NAME]) if NAME in labels else "") + (f"{{{pairs}}}" if pairs else "")


def labels_of(key: str) -> dict[str, str]:
    """
    >>> labels_of('up{job="a,b"}')
    {'__name__': 'up', 'job': 'a,b'}
    """
    words = ([] if key.startswith("{") else [NAME]) + [_unquoted(word) for word in _WORD.findall(key)]
    return dict(zip(words[::2], words[1::2], strict=True))


def _word(text: str) -> str:
    return text if _IS_BARE(text) else _quoted(text)


def _quoted(text: str) -> str:
    return f'"{text.translate(_ESCAPES)}"'


def _unquoted(word: str) -> str:
    if not word.startswith('"'):
        return word
    return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], word[1:-1])
