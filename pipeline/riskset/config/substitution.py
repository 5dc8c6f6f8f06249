"""Values from outside the config: the environment, and `--set key=value`."""

import os
import re
from collections.abc import Mapping
from typing import Any

from riskset.config.document import parse_yaml, typed
from riskset.config.redaction import note_variables, redact
from riskset.errors import ConfigError

_VARIABLE = re.compile(r"\$(?P<escape>\$)?\{(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^}]*))?\}")


def with_environment(value: Any, problems: list[str], key: str = "") -> Any:
    """A copy with ${NAME} and ${NAME:-default} filled in. It follows parsing, so a value cannot add keys."""
    if isinstance(value, Mapping):
        return {k: with_environment(v, problems, f"{key}.{k}".lstrip(".")) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [with_environment(v, problems, f"{key}.{index}") for index, v in enumerate(value)]
    if not isinstance(value, str):
        return value

    def looked_up(match: re.Match[str]) -> str:
        name, default = match["name"], match["default"]
        if match["escape"]:
            return match[0][1:]
        if name not in os.environ and default is None:
            problems.append(f"{key}: the environment variable {name} is not set. Set it, or write ${{{name}:-value}}.")
        return os.environ.get(name) or default or ""

    note_variables(value)
    text = _VARIABLE.sub(looked_up, value)
    if whole := _VARIABLE.fullmatch(value):
        return {} if not text and whole["default"] is not None else typed(text, key)
    return text


def with_override(document: dict[str, Any], override: str) -> dict[str, Any]:
    key, equals, text = (part.strip() for part in override.partition("="))
    path = key.split(".")
    if not equals or not all(path):
        raise ConfigError(redact(f"--set {override}: write KEY=VALUE, such as intervals.width=30."))
    place = f"--set {key}"
    value = parse_yaml(text, place) if text.startswith(("[", "{")) else typed(text, place) if text else {}
    return dict(_replaced(document, path, value, place))


def _replaced(node: Any, path: list[str], value: Any, place: str) -> Any:
    """A copy, since YAML aliases and the caller share the original."""
    if not path:
        return value
    key, *rest = path
    if isinstance(node, list):
        if key not in map(str, range(len(node))):
            raise ConfigError(f"{place}: '{key}' is no position in a list of {len(node)}. The first is 0.")
        return [_replaced(item, rest, value, place) if str(at) == key else item for at, item in enumerate(node)]
    if node is not None and not isinstance(node, Mapping):
        raise ConfigError(f"{place}: what comes before '{key}' is one value, not a section. Set it as a whole.")
    return {**(node or {}), key: _replaced((node or {}).get(key), rest, value, place)}
