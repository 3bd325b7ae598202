"""What Amiss needs to know of a query's text."""

import ast
import math
import operator
import re
from contextlib import suppress

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800, "y": 31_536_000}
_PART = re.compile(rf"(\d+(?:\.\d+)?)({'|'.join(_UNITS)})")
_DURATION = re.compile(rf"(?<![\d.])(?:{_PART.pattern})+")
_TEXT_OR_COMMENT = re.compile(r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|`[^`]*+`|#.*""")
_RANGE = re.compile(r"\[([^][:]{1,100})[]:]")
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
}
_FUNCTIONS = {"min": min, "max": max, "min_of": min, "max_of": max}


def ranges_in(query: str, step: int) -> list[float]:
    """In seconds, from the shortest. Prometheus 3 also takes plain seconds, and arithmetic.

    >>> ranges_in('rate(a{code=~"[45].."}[1m30s]) / max_over_time(b[1h:5m])', 60)
    [90.0, 3600.0]
    >>> ranges_in("rate(a[300]) + rate(a[5m*2]) + rate(a[max(step(), 2^4)]) + rate(a[1/0])  # [7m]", 60)
    [60.0, 300.0, 600.0]
    """
    found = set()
    for text in _RANGE.findall(_TEXT_OR_COMMENT.sub("", query)):
        in_seconds = _DURATION.sub(_seconds, text).replace("step()", str(step)).replace("^", "**")
        with suppress(SyntaxError, ValueError, ArithmeticError):
            found.add(_evaluate(ast.parse(" ".join(in_seconds.split()), mode="eval").body))
    return sorted(seconds for seconds in found if 0 < seconds < math.inf)


def _seconds(duration: re.Match[str]) -> str:
    return str(sum(float(count) * _UNITS[unit] for count, unit in _PART.findall(duration[0])))


def _evaluate(node: ast.expr) -> float:
    match node:
        case ast.Constant(int(number) | float(number)):
            return float(number)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return float(_OPERATORS[type(sign)](_evaluate(left), _evaluate(right)))
        case ast.Call(ast.Name(name), [first, second]) if name in _FUNCTIONS:
            return _FUNCTIONS[name](_evaluate(first), _evaluate(second))
    raise ValueError("not a duration")
