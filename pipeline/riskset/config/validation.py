"""A document checked against its section, with every problem told in plain words."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from riskset.config.redaction import redact
from riskset.errors import ConfigError, suggestion

S = TypeVar("S", bound=BaseModel)

LONGEST_VALUE_SHOWN = 60
SLIP = 0.8  # How alike two keys must be for one to be a slip of the pen.

# By the first word of pydantic's error type.
_EXPECTED = {
    "bool": "true or false",
    "byte": "a size such as 4GB",
    "date": "a date such as 2024-01-31",
    "datetime": "a date such as 2024-01-31",
    "dict": "indented 'key: value' lines",
    "finite": "a finite number",
    "float": "a number",
    "int": "a whole number",
    "list": "a list such as [a, b]",
    "model": "indented 'key: value' lines",
    "path": "a path",
    "string": "text (put it in quotes)",
    "tuple": "a list such as [1, 99]",
}


def validate(section: type[S], document: Any, context: dict[str, Any] | None = None) -> S:
    document = _without_blanks(document, section)
    try:
        return section.model_validate(document, context=context)
    except ValidationError as error:
        details = error.errors(include_url=False)
    by_key: dict[tuple[str | int, ...], list[ErrorDetails]] = {}
    for detail in details:
        by_key.setdefault(_key(detail, document), []).append(detail)
    problems = [line for key, found in by_key.items() for line in _problem(section, key, found).splitlines()]
    raise ConfigError(*map(redact, problems))


def _options(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Annotated:
        return _options(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [option for member in get_args(annotation) for option in _options(member)]
    return [annotation]


def _keys(annotation: Any) -> dict[str, Any]:
    """The keys of a section with their types; none if it is no section."""
    sections = [option for option in _options(annotation) if hasattr(option, "model_fields")]
    return {field.alias or name: _type(field) for one in sections for name, field in one.model_fields.items()}


def _type(field: FieldInfo) -> Any:
    """A field of any type, such as a source, tells its forms to the JSON Schema."""
    forms = [rule.json_schema_input_type for rule in field.metadata if isinstance(rule, BeforeValidator)]
    return forms[0] if field.annotation is Any and forms else field.annotation


def _member(annotation: Any) -> Any:
    """The type of what a list or a dict holds; None if it is neither."""
    return next((get_args(option)[-1] for option in _options(annotation) if get_origin(option) in (list, dict)), None)


def _without_blanks(value: Any, annotation: Any) -> Any:
    """A key with nothing after it counts as left out, but a section stays and takes its defaults."""
    keys, member = _keys(annotation), _member(annotation)
    if isinstance(value, list):
        return [_without_blanks(item, member) for item in value]
    if isinstance(value, Mapping):
        return {
            key: _without_blanks(item, keys.get(key, member))
            for key, item in value.items()
            if key not in keys or not _is_left_out(item, keys[key])
        }
    return {} if value is None and keys and NoneType not in _options(annotation) else value


def _is_left_out(value: Any, annotation: Any) -> bool:
    if value is None:
        # In a list of statuses, null is a value.
        return get_origin(annotation) is dict or bool(_keys(_member(annotation)))
    return isinstance(value, Mapping) and not value and not _keys(annotation)


def _key(detail: ErrorDetails, document: Any) -> tuple[str | int, ...]:
    """The error's place, without the names that pydantic gives to the members of a union."""
    key = []
    for part in detail["loc"]:
        if (isinstance(document, Mapping) and part in document) or (
            isinstance(document, list) and isinstance(part, int) and part < len(document)
        ):
            document = document[part]  # type: ignore[index]
            key.append(part)
    return (*key, detail["loc"][-1]) if detail["type"] == "missing" else tuple(key)


def _problem(root: type[BaseModel], key: tuple[str | int, ...], details: list[ErrorDetails]) -> str:
    name, first = ".".join(map(str, key)), details[0]
    parent: Any = root
    for part in key[:-1]:
        parent = _keys(parent).get(str(part)) or _member(parent)
    if first["type"] == "extra_forbidden":
        return f"{name} is not a known key.{_nearest_key(root, parent, str(key[-1]))}"
    if first["type"] == "missing":
        field = getattr(_options(parent)[0], "model_fields", {}).get(key[-1])
        return f"{name} is missing. {field.description if field and field.description else 'Add it.'}"
    if first["type"] == "value_error":
        return "\n".join(f"{name}: {line}" if name else line for line in str(first["ctx"]["error"]).splitlines())
    given = first["input"]
    if first["type"] == "literal_error":
        choices = first["ctx"]["expected"]
        nearest = suggestion(str(given), re.findall("'(.*?)'", choices))
        return f"{name} must be {choices}, not {_shown(given)}.{nearest}"
    expected = dict.fromkeys(_EXPECTED.get(detail["type"].split("_")[0]) for detail in details)
    if wanted := " or ".join(filter(None, expected)):
        return f"{name or 'The file'} must be {wanted}, not {_shown(given)}."
    return f"{name} {first['msg'].replace('Input should', 'must')}; it is {_shown(given)}."


def _shown(value: Any) -> str:
    if isinstance(value, Mapping | list):
        return "a list" if isinstance(value, list) else "a section" if value else "empty"
    text = "null" if value is None else redact(str(value))
    return f"'{text[:LONGEST_VALUE_SHOWN]}'"


def _nearest_key(root: type[BaseModel], section: Any, word: str) -> str:
    """The key most like `word`, of this section if no other has a nearer one."""
    here = _keys(section)
    homes = dict(reversed(list(_all_keys(root))))
    slips = get_close_matches(word.lower(), here, cutoff=SLIP) or get_close_matches(word.lower(), homes, cutoff=SLIP)
    if not slips:
        return suggestion(word, here) or f" The keys here are {', '.join(here)}."
    key = slips[0]
    spelling = "" if key == word else suggestion(word, [key])
    place = f"under {homes[key]}" if homes.get(key) else "at the top level, not indented"
    return spelling if key in here else f"{spelling} It belongs {place}."


def _all_keys(annotation: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Every key, with the section that holds it."""
    keys = _keys(annotation) or _keys(_member(annotation))
    yield from ((key, path) for key in keys)
    for key, inner in keys.items():
        yield from _all_keys(inner, f"{path}.{key}".lstrip("."))
