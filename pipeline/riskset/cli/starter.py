"""`riskset init`: a first config, guessed from the names and values of a file's columns."""

import json
import math
import os
import re
from collections.abc import Iterable
from pathlib import Path

from riskset.cli.guesses import Guesses, meaning, named
from riskset.cli.terminal import printable
from riskset.config.document import typed
from riskset.config.quoting import literal
from riskset.config.schema import Resources
from riskset.config.source import Sourced
from riskset.engine.budget import local_budget
from riskset.engine.database import Database, Row
from riskset.engine.scratch import scratch_folder
from riskset.errors import ConfigError, counted, some
from riskset.simulation import simulate
from riskset.sources import open_source

MOST_TERMS = 8
INTERVALS_AIMED_AT = 20
COMMENT_COLUMN = 34

EXPLANATIONS = {
    "censored": "the censoring that is modelled",
    "event": "outcomes that end follow-up",
    "other": "neither: study end, or the person's next row follows",
}


def init(file: str | Path | None = None, folder: str | Path = ".") -> Path:
    """Write config.yaml in `folder` for a table of follow-up, or with no file the demo study. Replaces nothing."""
    folder = Path(folder).expanduser()
    if file is None:
        return simulate("demo", folder)
    config, data = folder / "config.yaml", Path(file).expanduser().absolute()
    if config.exists():
        raise ConfigError(f"{config} exists already. Move it, or choose another folder.")
    with scratch_folder() as scratch, Database(local_budget(Resources()), scratch) as db:
        lines = _Draft(db, data).lines(_path_from(folder, data))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with config.open("x", encoding="utf-8") as text:
            text.write("\n".join(lines) + "\n")
    except OSError as error:
        raise ConfigError(f"{config} cannot be written: {error.strerror}.") from None
    return config


class _Draft:
    def __init__(self, db: Database, data: Path) -> None:
        guesses = Guesses(open_source(db, Sourced(source=data), "init"))
        self.columns = guesses.source.columns
        # What is wrong with the whole file is told now.
        guesses.source.load("readable", {self.columns[0]: "status"})
        db.row("1_sources/digest", relation="readable")
        self.where: list[str] = []
        # ADaM keeps several endpoints in one table, and OMOP several cohorts.
        for column in named(self.columns, "where")[:1]:
            if len(kinds := [row["value"] for row in guesses.values(column) if row["value"]]) > 1:
                kind = "OS" if "OS" in kinds else kinds[0]
                where = f"{column} = {kind if kind.isdecimal() else literal(kind)}"
                self.where = [_line(f"  where: {_scalar(where)}", f"CHECK: one of {some(kinds, 10)}")]
                guesses = Guesses(open_source(db, Sourced(source=data, where=where), "init"))
        guesses.choose_columns()
        self.guesses, self.chosen = guesses, guesses.chosen

    def lines(self, path: str) -> list[str]:
        taken = [*self.chosen.values(), *named(self.columns, "where")]
        others = [name for name in self.columns if name not in taken]
        formula = " + ".join(name if name.isidentifier() else f"`{name}`" for name in others[:MOST_TERMS])
        times, intervals = self._times()
        return [
            "# A first draft, from the file's names and values. Settle each TO DO and CHECK, then `riskset check`.",
            f"# Columns: {_list(self.columns)}",
            "",
            "output: results/censoring.duckdb",
            "",
            "followup:",
            _line(f"  source: {_scalar(path)}", "paths count from this file's folder"),
            *self.where,
            self._column_line("id", "who a row is about; without it, each row is a person"),
            *times,
            self._column_line("status", "how a row ended: a column or an SQL expression"),
            *self._statuses(),
            "",
            *intervals,
            "model:",
            _line("  baseline: intervals", "one intercept an interval; or a smooth one, such as rcs(t, 4)"),
            _line(f"  # formula: {_scalar(formula or 'age + sex')}", "covariates; without them, time only"),
            "",
            _line("# weights:", "inverse-probability-of-censoring weights"),
            '#   numerator: "1"',
        ]

    def _times(self) -> tuple[list[str], list[str]]:
        if "interval" in self.chosen:
            return [self._column_line("interval", "rows are person-periods already")], []
        exit = self.chosen.get("exit")
        clock = exit and self.guesses.clock(exit)
        lines = [self._column_line("entry", "when a row starts; without it, at 0")] if "entry" in self.chosen else []
        if clock in ("dates", "years"):
            lines.append(self._column_line("origin", "each person's time zero: a column or one date"))
        lines.append(self._column_line("exit", "when a row ends"))
        width = _round_width(self.guesses.summary(exit, "time")) if clock == "duration" else 1
        setting = (
            ("1 month", "or 30 days, 1 week, 1 year") if clock == "dates" else (f"{width:g}", "in the unit of exit")
        )
        return lines, ["intervals:", _line(f"  width: {setting[0]}", setting[1]), ""]

    def _statuses(self) -> list[str]:
        column, lines = self.chosen.get("status", ""), []
        rows = self.guesses.values(column) if column else []
        for key, comment in EXPLANATIONS.items():
            values = [_status(row["value"]) for row in rows if meaning(column, row["value"]) == key]
            if key == "censored" and column.upper() == "CNSR":
                comment = "CHECK: a code for the study's planned end belongs under other"
            lines.append(_line(f"  {key}: [{', '.join(values)}]", comment))
        if unplaced := [row for row in rows if not meaning(column, row["value"])]:
            lines.append("  # TO DO: put each of these values in one of the three lists.")
        return lines + [f"  #   {_status(row['value'])} ({counted(row['n_rows'], 'row')})" for row in unplaced]

    def _column_line(self, key: str, comment: str) -> str:
        if key not in self.chosen:
            return _line(f"  # {key}:", f"TO DO: {comment}")
        doubt = self.guesses.doubts.get(key)
        return _line(f"  {key}: {_scalar(self.chosen[key])}", f"CHECK: {doubt}" if doubt else comment)


def _round_width(exits: Row) -> float:
    largest = exits.get("largest")
    if not largest or not 0 < largest < math.inf:
        return 1
    aim = max(largest / INTERVALS_AIMED_AT, 1 if exits["is_whole"] else 0)
    power = 10 ** math.floor(math.log10(aim))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= aim)


def _path_from(folder: Path, file: Path) -> str:
    """Relative where the data lie in or beside the folder, so that both can move together."""
    folder, file = folder.resolve(), file.parent.resolve() / file.name
    return Path(os.path.relpath(file, folder) if file.is_relative_to(folder.parent) else file).as_posix()


def _line(setting: str, comment: str) -> str:
    return f"{setting:<{COMMENT_COLUMN - 2}}  # {printable(comment)}"


def _list(values: Iterable[str]) -> str:
    return "[" + ", ".join(map(_scalar, values)) + "]"


def _status(value: str | None) -> str:
    if value is None:
        return "null"
    return re.sub(r"\.0$", "", value) if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", value) else _scalar(value)


def _scalar(text: str) -> str:
    """Text as YAML reads it back, on one line."""
    if re.fullmatch(r"[^\W\d][\w./+ -]*\w|[^\W\d]|\.\.?/[\w./-]+|/[\w./-]+", text) and typed(text, "init") == text:
        return text
    quoted = json.dumps(text.replace("${", "$${"), ensure_ascii=False)
    return "".join(character if character.isprintable() else f"\\U{ord(character):08x}" for character in quoted)
