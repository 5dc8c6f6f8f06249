"""Numbers and lists as a reader would write them."""

import math
from collections.abc import Iterable

ABSENT, MINUS = "\N{EN DASH}", "\N{MINUS SIGN}"


def number(value: float | None, digits: int = 3, *, zeros: bool = False) -> str:
    """To so many significant digits, but with whole numbers in full. `zeros` keeps the trailing ones."""
    if value is None or math.isnan(value):
        return ABSENT
    if math.isinf(value):
        text = "∞"
    elif 10 ** (digits - 1) <= abs(value) < 1e12:
        text = f"{abs(value):,.0f}"
    else:
        text = f"{abs(value):{'#' if zeros and value else ','}.{digits}g}".rstrip(".")
    return MINUS + text if value < 0 else text


def figure(value: float | None) -> str:
    """An estimate in a table."""
    return number(value, zeros=True)


def ratio(value: float | None, error: float | None) -> str:
    """With the digits that its logarithm's error calls for, so that a ratio near 1 differs from its limits."""
    return number(value, min(8, max(3, 1 + math.ceil(-math.log10(error)))) if error else 3, zeros=True)


def fixed(value: float | None, decimals: int = 0) -> str:
    return ABSENT if value is None else f"{value:z,.{decimals}f}".replace("-", MINUS)


def in_full(value: float) -> str:
    """A round number, without an exponent."""
    return fixed(value, 10).rstrip("0").rstrip(".")


def percent(share: float | None) -> str:
    """To one decimal, or to two digits where it is rarer than 1%."""
    if share is None or not math.isfinite(share):
        return ABSENT
    return f"{number(100 * share, 2) if abs(share) < 0.01 else fixed(100 * share, 1)}%"


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else fixed(value, 3)


def listing(values: Iterable[object], last: str = "and") -> str:
    words = list(map(str, values))
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def shortened(text: object, most: int) -> str:
    """One printable line. The middle gives way, since terms and levels often differ only at their ends."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return line if len(line) <= most else f"{line[: most // 2]}…{line[-((most - 1) // 2) :]}"


def boundary(spelling: float | str) -> str:
    """A break as the config spelled it, without separators that a list would make ambiguous."""
    return spelling if isinstance(spelling, str) else f"{spelling:.10g}"
