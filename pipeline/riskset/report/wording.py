"""Numbers and lists as a reader would write them."""

import math
import re
from collections.abc import Callable, Iterable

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


def ratio(value: float | None, low: float | None, high: float | None) -> str:
    """With its limits, to two decimals or as many more as it takes to tell them from each other and from 0."""
    least = min(low, (high - low) / 5) if low and high and high > low else value if value else 1
    decimals = max(2, math.ceil(-math.log10(least))) if 0 < least < math.inf else 2
    return limited(value, low, high, lambda own: fixed(own, decimals) if decimals < 8 and own < 1e3 else number(own))


def points(share: float | None, low: float | None = None, high: float | None = None) -> str:
    """In percent, with its limits: to one decimal, or as many more as a rare outcome needs for two digits."""
    largest = max(abs(own or 0) for own in (share, low, high))
    decimals = min(6, max(1, math.ceil(-math.log10(largest)) - 1)) if largest else 1
    return limited(share, low, high, lambda own: fixed(100 * own, decimals))


def limited(value: float | None, low: float | None, high: float | None, spell: Callable[[float], str]) -> str:
    if value is None or math.isnan(value):
        return ABSENT
    if low is None or high is None or math.isnan(low):
        return spell(value)
    return f"{spell(value)} ({spell(low)} to {spell(high)})"


def fixed(value: float | None, decimals: int = 0) -> str:
    return ABSENT if value is None else f"{value:z,.{decimals}f}".replace("-", MINUS)


def in_full(value: float) -> str:
    """A round number, without an exponent."""
    return fixed(value, 10).rstrip("0").rstrip(".")


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else fixed(value, 3)


def listing(values: Iterable[object], last: str = "and") -> str:
    words = list(map(str, values))
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def unbroken(text: str) -> str:
    """A heading that wraps only between its parts."""
    return re.sub(r" = |\(.{1,14}\)|, %", lambda part: part[0].replace(" ", "\N{NO-BREAK SPACE}"), text)


def shortened(text: object, most: int) -> str:
    """One printable line. The middle gives way, since terms and levels often differ only at their ends."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return line if len(line) <= most else f"{line[: most // 2]}…{line[-((most - 1) // 2) :]}"
