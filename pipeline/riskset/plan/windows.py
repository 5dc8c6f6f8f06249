"""Look-back windows, and the running sums that hold them.

Carrying a column along a person's intervals costs the same however little it holds. So windows that count share
a *lane*: one integer, in which each has bits of its own.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from riskset.config.quoting import generated

BITS_A_LANE = 62


@dataclass(frozen=True)
class Window:
    number: int  # among those on its source
    name: str
    key: str  # of its entry
    aggregate: str
    length: str  # SQL for its months, and its length in any other unit, which is NULL if it looks back for ever
    condition: str  # SQL for the records that it takes, of those that were read
    amount: str | None  # the column that it sums

    @property
    def column(self) -> str:
        return generated(self.name)


def numbers(windows: Iterable[Window]) -> list[int]:
    return [window.number for window in windows]


@dataclass
class Lanes:
    """The SQL that puts one source's windows in lanes and takes them out again."""

    places: list[int]  # each window's lane,
    units: list[int]  # and what one of its records adds to that
    steps: dict[str, str] = field(default_factory=dict)  # how each lane changes, from an interval's moves
    latest: dict[str, str] = field(default_factory=dict)  # when a window's latest record was, from the same
    values: dict[str, str] = field(default_factory=dict)  # each window's column, from the running sums
    flags: dict[str, str] = field(default_factory=dict)  # the lane of each `any` window

    @property
    def changes(self) -> str:
        return " OR ".join([*(f"{lane} <> 0" for lane in self.steps), *(f"{own} IS NOT NULL" for own in self.latest)])


def lanes_of(table: str, windows: Sequence[Window], most_records: int) -> Lanes:
    """No count can outgrow its bits, as nobody has more than `most_records`.

    The `any` windows come first, so that their bits are the same in every part of a cohort.
    """
    lanes, place, used = Lanes([0] * len(windows), [0] * len(windows)), 0, BITS_A_LANE
    for at, window in sorted(enumerate(windows), key=lambda own: own[1].aggregate != "any"):
        if window.aggregate == "sum":
            # Decimals cancel exactly when a record leaves the window; doubles would leave a residue.
            lane = f"lane_{table}_sum_{window.number}"
            lanes.steps[lane] = f"sum(sign * amount::DECIMAL(38, 12)) FILTER (number = {window.number})"
            lanes.values[window.column] = f"coalesce({lane}, 0)::DOUBLE"
            continue
        bits = 1 if window.aggregate == "any" else max(most_records.bit_length(), 1)
        if used + bits > BITS_A_LANE:
            place, used = place + 1, 0
        lane = f"lane_{table}_{place}"
        lanes.steps[lane] = f"sum(sign * unit) FILTER (lane = {place})::BIGINT"
        lanes.places[at], lanes.units[at] = place, 1 << used
        lanes.flags |= {window.column: lane} if window.aggregate == "any" else {}
        own = f"coalesce({lane}, 0)::BIGINT"
        value = f"({own} & {1 << used} <> 0)::INTEGER" if bits == 1 else f"({own} >> {used} & {2**bits - 1})::INTEGER"
        if window.aggregate == "since_last":
            latest = f"latest_{table}_{window.number}"
            lanes.latest[latest] = f"max(time) FILTER (number = {window.number} AND sign > 0)"
            value = f"CASE WHEN {value} > 0 THEN {latest} END"
        lanes.values[window.column] = value
        used += bits
    return lanes
