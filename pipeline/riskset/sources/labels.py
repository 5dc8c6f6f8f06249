"""Labelled values and declared categories: read as labels in their own order, or as the codes that the config names."""

import unicodedata
from collections.abc import Callable
from typing import Any

from riskset.config.quoting import enum_type
from riskset.errors import ConfigError
from riskset.sources.column import Column, Reading, is_number


def label_reading(column: Column, key: str, codes_found: Callable[[], list[Any]]) -> Reading | None:
    """None where the column is read as its codes."""
    if not column.labels or column.role in ("id", "time"):
        return None
    missing = column.missing_words
    labels = {code: _trimmed(label) or _text(code) for code, label in column.labels.items()}
    labels = {code: "" if {label, _text(code)} & set(missing) else label for code, label in labels.items()}
    if column.role == "status":
        return _status_reading(column, labels)
    is_plain = all(not isinstance(code, float) and str(code) == label for code, label in column.labels.items())
    if is_plain and (column.given.startswith(("VARCHAR", "ENUM")) or column.literals == column.quoted):
        levels = [label for label in labels.values() if label]
        return Reading("levels", enum_type(levels)) if levels else None
    codes = {_text(code) for code in labels} - set(labels.values())
    by_code = [one for one in column.literals if not isinstance(one, str) or one in codes]
    by_label = [text for text in column.quoted if text not in codes and not is_number(text)]
    if by_code and by_label:
        raise ConfigError(
            f"{key}: column '{column.name}' is compared both with the code {_text(by_code[0])} and with the label "
            f"'{by_label[0]}'. Use one of the two. It has {', '.join(f'{_text(c)} = {n}' for c, n in labels.items())}."
        )
    if by_code:
        return None
    # A label for 99 alone makes no categories of a count.
    unlabelled = [_text(code) for code in codes_found() if code not in labels and _text(code) not in missing]
    if (unlabelled and not by_label) or not any(labels.values()):
        return None
    return Reading("labels", enum_type([*filter(None, labels.values()), *unlabelled]), labels=tuple(labels.items()))


def _status_reading(column: Column, labels: dict[Any, str]) -> Reading | None:
    """Each value is read as the config lists it. One that is not listed is shown like the others."""
    words = {text.strip().lower() for text in column.quoted}
    if column.literals and not words & {label.lower() for label in labels.values()}:
        return None
    codes = {_text(one).lower() for one in column.literals}
    by_code = {
        code: _text(code) for code in labels if _text(code).lower() in codes and labels[code].lower() not in words
    }
    return Reading("labels", "VARCHAR", labels=tuple((labels | by_code).items()))


def _text(code: Any) -> str:
    return _trimmed(code) if isinstance(code, str) else str(code).removesuffix(".0")


def _trimmed(text: str) -> str:
    """As `cell_trimmed` is in SQL."""
    return unicodedata.normalize("NFC", text.strip(" \t\r\n\u00a0\u202f\u3000\ufeff"))
