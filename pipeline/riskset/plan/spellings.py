"""Text that differs only in letter case or surrounding spaces, which may be one value or several."""

from collections.abc import Iterable, Sequence

from riskset.config.quoting import enum_type, generated, identifier, literal
from riskset.engine.database import Database, Row
from riskset.errors import some
from riskset.plan.inputs import Input


def question(name: str, alike: Iterable[Sequence[str]]) -> str:
    examples = some([" and ".join(map(repr, own)) for own in alike])
    return (
        f"Values of {name} differ only in letter case or spaces: {examples}. If they are the same, set "
        "similar_levels: merge; if not, set it to keep."
    )


def _spellings(db: Database, table: Input, name: str) -> list[Row]:
    """Of a column, by its generated name."""
    if not table.types[name].startswith(("VARCHAR", "ENUM")):
        return []
    # A pattern or a bound is a kind of str, and is no value's spelling.
    compared = [text for own, text in table.source.compared if generated(own) == name and type(text) is str]
    return db.rows("checks/text_spellings", column=identifier(name), relation=table.table, compared=compared)


def missed_comparisons(db: Database, table: Input) -> list[str]:
    """Where the config compares a column with 'male', its 'Male' would pass for something else."""
    names = {generated(name): name for name, text in table.source.compared if type(text) is str}
    alike = {names[name]: _spellings(db, table, name) for name in names if name in table.types}
    missed = {
        name: [row["spellings"] for row in rows if 0 < row["in_config"] < len(row["spellings"])]
        for name, rows in alike.items()
    }
    return [question(name, spellings) for name, spellings in missed.items() if spellings]


def merged(db: Database, table: Input, name: str) -> tuple[str, str]:
    """SQL that gives each value the config's spelling, or else its commonest, and its type."""
    sql, kind = identifier(name), table.types[name]
    usual = {other: row["spellings"][0] for row in _spellings(db, table, name) for other in row["spellings"][1:]}
    if not usual:
        return sql, kind
    if levels := [usual.get(level, level) for level in own_order(db, kind)]:
        kind = enum_type(levels)
    found = f"list_position({literal([*usual])}, {sql}::VARCHAR)"
    return f"coalesce({literal([*usual.values()])}[{found}], {sql}::VARCHAR)", kind


def own_order(db: Database, kind: str) -> tuple[str, ...]:
    """Of labelled values and of a frame's categories."""
    return tuple(db.row("checks/enum_values", type=kind)["values"]) if kind.startswith("ENUM") else ()
