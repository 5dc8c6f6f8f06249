"""In a formula or a list of columns, the name of a `records` entry with `each` stands for all its windows."""

from collections.abc import Mapping
from typing import Any, TypeVar

from riskset.config.base import Section
from riskset.config.schema import Config
from riskset.plan.formula import TOKEN

FORMULAS, LISTS = ("formula", "numerator"), ("balance", "groups", "unadjusted")
Families = Mapping[str, list[str]]
S = TypeVar("S", bound=Section)


def families_of(config: Config) -> Families:
    return {name.strip().lower(): entry.names(name) for name, entry in config.records.items() if entry.each}


def written_out(config: Config) -> Config:
    families = families_of(config)
    return _section(config, families) if families else config


def _section(section: S, families: Families) -> S:
    given = {key: getattr(section, key) for key in section.model_fields_set}
    return section.model_copy(update={key: _value(key, value, families) for key, value in given.items()})


def _value(key: str, value: Any, families: Families) -> Any:
    if isinstance(value, Section):
        return _section(value, families)
    if key in ("models", "causes"):
        return {name: _section(own, families) for name, own in value.items()}
    if key in LISTS and value:
        return [own for name in value for own in families.get(name.strip().lower(), [name])]
    return _formula(value, families) if key in FORMULAS and value else value


def _formula(text: str, families: Families) -> str:
    """Within a function, as in log(dx), a sum of columns would mean something else, so the name stays."""
    tokens, calls, pieces, done = list(TOKEN.finditer(text)), list[bool](), [], 0
    for before, token, after in zip([None, *tokens], tokens, [*tokens[1:], None], strict=False):
        if token.group() == "(":
            calls.append(bool(before and before.lastgroup == "name"))
        elif token.group() == ")":
            del calls[-1:]
        names = families.get(token.group().strip("`").lower()) if token.lastgroup == "name" else None
        if names and not any(calls) and not (after and after.group() == "("):
            pieces += [text[done : token.start()], f"({' + '.join(f'`{name}`' for name in names)})"]
            done = token.end()
    return "".join(pieces) + text[done:]
