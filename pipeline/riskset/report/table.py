"""A table of the report as text, which the page and a CSV file both show."""

import csv
import re
from collections.abc import Iterable, Mapping
from io import StringIO
from typing import NamedTuple

from riskset.store.export import FORMULA


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[str]]
    words: int  # how many of its columns, the first, hold words rather than numbers

    def csv(self) -> str:
        text = StringIO()
        # A spreadsheet runs text that starts like a formula, unless an apostrophe comes first.
        csv.writer(text).writerows(
            ["'" * bool(re.match(FORMULA, cell)) + cell for cell in row] for row in [self.headings, *self.rows]
        )
        return text.getvalue()


Cells = Mapping[str, str | None]


def table(rows: Iterable[tuple[Cells, Cells]]) -> Table | None:
    """From each row's words and numbers, by heading. A column of nothing but None is left out."""
    rows = list(rows)
    if not rows:
        return None
    words, numbers = ([k for k in rows[0][side] if any(row[side][k] is not None for row in rows)] for side in (0, 1))
    cells = [[left[k] or "" for k in words] + [right[k] or "" for k in numbers] for left, right in rows]
    return Table(words + numbers, cells, len(words))
