"""The YAML file of streams, read and written."""

import difflib
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import IO, Any, ClassVar

import yaml

from amiss.errors import Refusal, TooLarge, Unreadable, Unusable
from amiss.records.cells import quote
from amiss.records.text import as_utf8
from amiss.settings import MIB
from amiss.usecases.engine.definition import Definition
from amiss.usecases.replies import Document
from amiss.web.schemas.fields import NAME, Flag
from amiss.web.schemas.streams import SETTINGS

_MOST_BYTES, _MOST_VALUES = 4 * MIB, 1_000_000
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"
_NO_BREAK_SPACE = re.compile(r"^ *+(?:-|[\w.-]+:)? *+\xa0", re.MULTILINE)  # Where YAML needs a space.
_FORM = "the file must begin with `streams:`, and have each stream's name indented below that"
_QUOTE_IT = "put text in single quotes if it starts with *, { or %, or holds a colon and a space"


class _Mapping(dict[str, Any]):
    lines: dict[str, int]
    """Where each name is."""


class _Loader(yaml.SafeLoader):
    """Every value is read as text, and its setting says what that means.

    YAML's own guesses would turn the label `no` into false, `1.10` into 1.1, and `010` into 8.
    """

    yaml_implicit_resolvers: ClassVar = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag in (_NULL, _MERGE)]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """PyYAML would let the later of two equal names win in silence."""
        node, seen = super().compose_mapping_node(anchor), set()
        for name, _ in node.value:
            if not isinstance(name, yaml.ScalarNode) or name.tag == _NULL:
                raise yaml.MarkedYAMLError(problem=f"a name is missing; {_QUOTE_IT}", problem_mark=name.start_mark)
            if name.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{quote(name.value)} is given twice", problem_mark=name.start_mark)
            seen.add(name.value)
        return node

    def construct_document(self, node: yaml.Node) -> Any:
        if _size_with_aliases(node) > _MOST_VALUES:
            raise TooLarge(f"with its aliases written out, it has more than {_MOST_VALUES:,} values")
        return super().construct_document(node)

    def construct_with_lines(self, node: yaml.MappingNode) -> _Mapping:
        mapping = _Mapping((str(name), value) for name, value in self.construct_mapping(node, deep=True).items())
        mapping.lines = {name.value: name.start_mark.line + 1 for name, _ in node.value}
        return mapping

    def construct_scalar(self, node: Any) -> str:
        """JSON is YAML too, but writes an emoji as two escapes, which PyYAML leaves apart."""
        return super().construct_scalar(node).encode("utf-16", "surrogatepass").decode("utf-16")


_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.construct_with_lines)


def read_streams(files: Iterable[IO[bytes]]) -> dict[str, Document]:
    """Each stream's settings by its name, checked as far as that can be done without a service."""
    streams: dict[str, Document] = {}
    for file in files:
        try:
            for name, line, settings in _streams_in(file.read(_MOST_BYTES + 1)):
                if name in streams:
                    raise Unusable(f"line {line}: the stream {name} is given twice")
                streams[name] = settings
        except Refusal as refusal:
            raise type(refusal)(f"{file.name}: {refusal}") from None
    return streams


def _streams_in(content: bytes) -> Iterator[tuple[str, int, Document]]:
    if len(content) > _MOST_BYTES:
        raise TooLarge(f"it is larger than {_MOST_BYTES // MIB} MiB; split it into several files")
    text = as_utf8(content).decode()
    if pasted := _NO_BREAK_SPACE.search(text):
        line = text.count("\n", 0, pasted.start()) + 1
        raise Unreadable(f"line {line}: there is a no-break space, as text from a web page has; type a plain one")
    for document in _documents(text) or [None]:
        if not isinstance(document, _Mapping):
            raise Unusable(_FORM)
        if unknown := [name for name in document if name != "streams" and not name.startswith("x-")]:
            raise Unusable(f"line {document.lines[unknown[0]]}: {quote(unknown[0])} is out of place; {_FORM}")
        # A file that was cut short must not read as "no streams", which --prune would make true.
        if not isinstance(streams := document.get("streams"), _Mapping):
            raise Unusable(f"{_FORM}; for no streams at all, write `streams: {{}}`")
        for name, given in streams.items():
            yield name, streams.lines[name], _settings(name, streams.lines[name], given)


def _documents(text: str) -> list[Any]:
    try:
        return [document for document in yaml.load_all(text, _Loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = ", ".join(filter(None, [error.context, error.problem]))
        if error.context or "not allowed here" in cause or "alias" in cause:
            cause += "; YAML takes spaces, not tabs" if "\\t" in cause else f"; check the indentation, and {_QUOTE_IT}"
        raise Unreadable(f"line {line}: {cause}") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # A tag, as in `!!int x`, may raise any.
        raise Unreadable(f"it is not YAML ({' '.join(str(error).split())})") from None
    except RecursionError:
        raise Unreadable("it is nested too deeply, or an alias holds itself") from None


def _size_with_aliases(root: yaml.Node) -> int:
    @cache
    def size(node: yaml.Node) -> int:
        if isinstance(node, yaml.MappingNode):
            return 1 + sum(size(value) for _, value in node.value)
        return 1 + sum(map(size, node.value)) if isinstance(node, yaml.SequenceNode) else 1 + len(node.value) // 100

    return size(root)


def _settings(name: str, first_line: int, given: Any) -> Document:
    line, settings = first_line, {}
    try:
        if not NAME.fullmatch(name):
            raise Unusable(f"a stream's name must match {NAME.pattern}")
        if given is None and name in SETTINGS:
            raise Unusable("this is the name of a setting; indent it further, or write {} after it if it is a stream")
        if given is None:
            return {}
        if not isinstance(given, _Mapping):
            raise Unusable(f"its settings must be indented below it, as `key_field: host`, not {quote(given)}")
        for setting, value in given.items():
            line = given.lines[setting]
            if (read := _value(setting, value)) is not None:
                settings[setting] = read
        line = first_line
        Definition().changed(settings)
    except Unusable as refusal:
        if isinstance(given, _Mapping):  # A refusal starts with the name of its setting.
            line = given.lines.get(re.split(r"\W", str(refusal))[0], line)
        raise Unusable(f"line {line}: stream {quote(name)}: {refusal}") from None
    return settings


def _value(setting: str, value: Any) -> Any:
    if setting not in SETTINGS:
        close = difflib.get_close_matches(setting.lower(), SETTINGS, 1)
        advice = f"did you mean {close[0]}?" if close else f"the settings are {', '.join(SETTINGS)}"
        raise Unusable(f"there is no setting {quote(setting)}; {advice}")
    if value is None:
        return None
    option = SETTINGS[setting]
    if isinstance(option, Flag):
        value = _Loader.bool_values.get(str(value).lower(), value)
    if (read := option.read(value)) is None:
        raise Unusable(f"{setting} must be {option.wants}, not {quote(value)}")
    return read


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_float(self, data: float) -> yaml.ScalarNode:
        is_whole = data.is_integer() and abs(data) < 1e15
        return self.represent_int(int(data)) if is_whole else super().represent_float(data)

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # In any other style these are written unescaped, and would be read as line breaks or stray spaces.
        style = '"' if any(char in data for char in "\x85\xa0\u2028\u2029") else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        return self.represent_sequence("tag:yaml.org,2002:seq", data, all(isinstance(item, str) for item in data))


_Dumper.add_representer(float, _Dumper.represent_float)
_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(list, _Dumper.represent_list)


def as_yaml(document: Document) -> str:
    """No line is folded, so a change shows in git as the one line that it is."""
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)
