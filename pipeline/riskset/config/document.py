"""YAML as people mean it: `no`, `007` and `1:30` are text, and a key given twice is an error."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from riskset.config.redaction import redact
from riskset.errors import ConfigError

MOST_BYTES = 2_000_000
MOST_VALUES = 200_000

_TAG = "tag:yaml.org,2002:"
_WHOLE = r"[-+]?(?:0|[1-9]\d{0,99})"
_SPELLINGS = {
    "bool": "true|True|TRUE|false|False|FALSE",
    "null": "~|null|Null|NULL|",
    "int": _WHOLE,
    "float": rf"(?:{_WHOLE}(?:\.\d*)?|[-+]?\.\d+)(?:[eE][-+]?\d+)?|[-+]?\.(?:inf|Inf|INF)",
    "timestamp": r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)?)?",
    "merge": "<<",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers = {  # noqa: RUF012
        None: [(_TAG + kind, re.compile(rf"(?:{spelling})\Z", re.ASCII)) for kind, spelling in _SPELLINGS.items()]
    }

    def construct_document(self, node: yaml.Node) -> Any:
        if _size(node, {}) > MOST_VALUES:
            raise ValueError(f"it holds more than {MOST_VALUES:,} values, with its aliases written out")
        return super().construct_document(node)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != _TAG + "merge":
                if key.value in seen:
                    problem = f"the key '{key.value}' is given twice. Keep one of them"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """Keys are names, however they look. A key with nothing after it is an empty section."""
        self.flatten_mapping(node)
        return {
            self.construct_scalar(key): {}
            if value.tag == _TAG + "null" and not value.value
            else self.construct_object(value, deep)
            for key, value in node.value
        }


def _size(node: yaml.Node, known: dict[yaml.Node, int]) -> int:
    if node not in known:
        children = node.value if isinstance(node, yaml.SequenceNode) else []
        if isinstance(node, yaml.MappingNode):
            children = [value for _, value in node.value]
        known[node] = 1 + sum(_size(child, known) for child in children)
    return known[node]


def parse_yaml(text: str | bytes, place: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        # The line itself is not shown: it may hold a password.
        mark = error.problem_mark
        where = f"{place}, line {mark.line + 1}, column {mark.column + 1}" if mark else place
        is_syntax = isinstance(error, yaml.scanner.ScannerError | yaml.parser.ParserError)
        remedy = " Indent with spaces, and put quotes round a value with %, `, ${ or ': ' in it." if is_syntax else ""
        raise ConfigError(redact(f"{where}: {error.problem}.{remedy}")) from None
    except yaml.reader.ReaderError:
        raise ConfigError(f"{place} is not YAML text. If it is meant to be, save it as UTF-8.") from None
    except RecursionError:
        raise ConfigError(f"{place} is nested too deeply, or an alias in it contains itself.") from None
    except (ValueError, KeyError, AttributeError) as error:  # A value does not fit its tag, as in 2020-13-45.
        raise ConfigError(redact(f"{place} cannot be read: {error}.")) from None


def typed(text: str, place: str) -> Any:
    """The number, date, truth value or null that `text` spells, or else the text itself."""
    is_special = any(re.fullmatch(spelling, text, re.ASCII) for spelling in _SPELLINGS.values())
    return parse_yaml(text, place) if is_special and text not in ("", "<<") else text


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            text = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None
    if len(text) > MOST_BYTES:
        raise ConfigError(f"{path} is over {MOST_BYTES // 10**6} MB, too large for a YAML file. Is it the data?")
    document = parse_yaml(text, str(path))
    if not isinstance(document, dict):
        raise ConfigError(f"{path} holds no 'key: value' lines. Name a YAML file; `riskset init` writes a config.")
    return document
