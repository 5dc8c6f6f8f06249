"""Passwords, kept out of everything that is stored or shown.

A word such as `token` proves nothing, since a column may have that name. A password is known by where it stands: in
an address, a connection string or the options of a connection, or in a secret environment variable.
"""

import os
import re
from collections.abc import Callable
from functools import partial
from urllib.parse import quote

HIDDEN = "***"

_SECRET_VARIABLE = re.compile(
    r"(PASSW(OR)?D|(?<!ASK)(?<!BY)PASS|(?<=.)(?<!OLD)PWD?|SECRET|TOKEN|(API|ACCESS|SECRET)_?KEY)\d*$", re.I
)
_SECRET_KEY = r"\w*(?:password|passwd|pwd|secret|token|(?:api|access|account|encryption)_?key|signature|\bsig)"
_CONNECTION_KEY = r"\b(?:host|hostaddr|server|port|dbname|database|service|dsn|driver|user|username|uid|accountname)"
_ATTACH = r"ATTACH\s+(?:(?:DATABASE|IF|NOT|EXISTS|OR|REPLACE)\s+)*"
_CREATE_SECRET = r"CREATE\s+(?:(?:OR|REPLACE|PERSISTENT|TEMPORARY)\s+)*SECRET\b"
_STRING = r"'(?:''|[^'])*'"
_VALUE = r"""''(?:\\.|[^'\\])+''|'(?:\\.|''|[^'\\])*'|"(?:\\.|[^"\\])*"|\{[^}]*\}|(?:''|(?!;\s*\w+=)[^\s'])+"""
_SETTING = rf"\b\w+\s*=\s*(?>{_VALUE})"

Rule = Callable[[str], str]

_used_variables: set[str] = set()


def _hiding(pattern: str) -> Rule:
    """Hides what follows the first group, and passes over a match without it. Quotes stay, so that SQL still parses."""

    def hidden(match: re.Match[str]) -> str:
        value = match[0].removeprefix(match[1] or "")
        quotes = "''" if value.startswith("''") else "'" * value.startswith("'")
        return f"{match[1]}{quotes}{HIDDEN}{quotes}" if match[1] else value

    return lambda text: re.sub(pattern, hidden, text, flags=re.I)


def _within(place: str, rule: Rule) -> Rule:
    return partial(re.sub, f"(?is){place}", lambda match: rule(match[0]))


_in_settings = _hiding(rf"(\b{_SECRET_KEY}\s*=\s*)(?:{_VALUE})")
_in_options = _hiding(rf"""([(,{{]\s*['"]?{_SECRET_KEY}['"]?\s*(?::=|=>|=|:)?\s*){_STRING}""")

_RULES = [
    # In an address, up to the last @, since people leave @, / and spaces in a password unescaped.
    _hiding(r"(postgres(?:ql)?://[^\s:/]*:)(?!\d+(?:/\w*)?')\S+(?=@)"),
    _hiding(r"(://[^\s:/']*:)(?!\d+(?:[\s/',.)]|$))(?:\S+|[^@\n]+)(?=@)"),
    _within(r"://[^\s']+", _hiding(rf"([?&](?:[\w-]+-)?{_SECRET_KEY}=)[^&]+")),
    # SQL never has two comparisons side by side, as a connection string has its settings.
    _within(
        rf"{_SETTING}(?:(?<![,(])[ \t;]+{_SETTING})+",
        lambda text: _in_settings(text) if re.search(rf"{_CONNECTION_KEY}\s*=", text, re.I) else text,
    ),
    # The first argument of these is a connection string, however short.
    _within(rf"\b(?:{_ATTACH}|(?:postgres_|mysql_|odbc_|dblink)\w*\s*\(\s*){_STRING}", _in_settings),
    _within(rf"\b(?:{_ATTACH}(?=')|{_CREATE_SECRET})(?:{_STRING}|[^;])*", _in_options),
    # A table function's own options, but not the comparisons of a query that it is given as a string.
    _within(
        rf"\b(?:read_\w+|\w+_(?:scan|query|attach|connect))\s*\((?:{_STRING}|[^'()]|\([^()]*\))*+\)",
        _hiding(rf"(,\s*{_SECRET_KEY}\s*(?::=|=>|=)\s*)?{_STRING}"),
    ),
    _hiding(rf"(\bSET\s+(?:GLOBAL\s+|SESSION\s+)?(?:s3|azure|http)_{_SECRET_KEY}\s*(?:=|TO)\s*){_STRING}"),
    # A section of a config, as Python prints it.
    _within(r"\A\{.*\}\Z", _in_options),
]


def redact(text: str) -> str:
    for name, value in sorted(os.environ.items(), key=lambda variable: -len(variable[1])):
        if value and _SECRET_VARIABLE.search(name) and (name in _used_variables or _is_distinctive(value)):
            spellings = "|".join(map(re.escape, (value, quote(value, safe=""), value.replace("'", "''"))))
            text = re.sub(spellings if _is_distinctive(value) else rf"(?<!\w)(?:{spellings})(?!\w)", HIDDEN, text)
    return _by_place(text)


def note_variables(setting: str) -> None:
    """From now on, hide even a plain word if it is a secret that this text of a config takes from the environment."""
    _used_variables.update(re.findall(r"\$\{(\w+)", _by_place(setting)))


def _by_place(text: str) -> str:
    for rule in _RULES:
        text = rule(text)
    return text


def _is_distinctive(value: str) -> bool:
    """Whether it cannot occur by chance. To hide every "test" or "1" would garble the text, and so reveal the value."""
    is_plain = len(value) < 6 or (len(value) < 16 and re.fullmatch(r"(?:[^\W\d]|[ -])+|[\d.-]+", value))
    return not is_plain and not (value.startswith("/") and os.path.exists(value))  # noqa: PTH110 (it never raises)
