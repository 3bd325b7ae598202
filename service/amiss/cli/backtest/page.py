"""The report's HTML, which needs nothing else: the console's modules and styles are inside it, and so is the data."""

import base64
import posixpath
import re
from importlib.resources import files
from string import Template

from amiss.usecases.replies import Document, to_json

_RELATIVE_IMPORT = re.compile(r'(?<= from ")\.[^"]+')


def standalone_page(data: Document) -> str:
    return Template(_source("report.html")).substitute(
        styles=_source("vendor/uPlot.min.css") + _source("console.css"),
        library=f"/*\n{_source('vendor/uPlot.LICENSE')}*/\n{_source('vendor/uPlot.iife.min.js')}",
        modules=to_json({"imports": _import_map("report.js")}).decode(),
        # Without a `<`, nothing in a key or a name can end the element that holds it.
        data=to_json(data).decode().replace("<", r"\u003c"),
    )


def _import_map(entry: str) -> dict[str, str]:
    """This module and all that it imports, each as a data URL under its path in the console."""
    urls, waiting = {}, [entry]
    while waiting:
        name = waiting.pop()
        source, imported = _with_full_paths(name)
        urls[name] = f"data:text/javascript;base64,{base64.b64encode(source.encode()).decode()}"
        waiting += [other for other in imported if other not in urls]
    return urls


def _with_full_paths(name: str) -> tuple[str, list[str]]:
    """A module's source and what it imports. A data URL has no folder for an import to be relative to."""

    def full(relative: str) -> str:
        return posixpath.normpath(posixpath.join(posixpath.dirname(name), relative))

    source = _source(name)
    return _RELATIVE_IMPORT.sub(lambda found: full(found[0]), source), list(map(full, _RELATIVE_IMPORT.findall(source)))


def _source(name: str) -> str:
    return (files("amiss") / "web/console" / name).read_text(encoding="utf-8")
