"""`riskset init`: a first config, guessed from the names and values of a file's columns."""

import json
import math
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from riskset.config.document import typed
from riskset.config.schema import Resources
from riskset.config.source import Sourced
from riskset.engine.budget import local_budget
from riskset.engine.database import Database
from riskset.engine.scratch import scratch_folder
from riskset.errors import ConfigError, DataError, counted
from riskset.simulation import simulate
from riskset.sources import Source, open_source

MOST_STATUSES = 30
MOST_TERMS = 8
INTERVALS_AIMED_AT = 20
COMMENT_COLUMN = 34

# For each key, words in the name of a column that may fill it, the likeliest first.
COLUMN_WORDS = {
    "id": "usubjid subjid patid ptid seqn pid id subject patient person participant member",
    "status": "status outcome reason disposition event fustat censor censored cens",
    "start": "tstart entry start enrolled enrol enroll enrolment enrollment index baseline randomised randomized first",
    "exit": "tstop exit stop end left last futime followup time duration days months years",
    "interval": "interval period t month week wave year",
}
# What a status means, where its words leave little doubt. A code such as 0 or 1 is never guessed.
MEANINGS = {
    "censored": r"lost|ltfu|lost to follow.?up|withdr[ae]wn?|withdrawal|drop(ped)?.?out|disenroll?ed|censored",
    "event": r"died|dead|death|deceased|event|relapsed?",
    "other": r"completed?|done|alive|ongoing|active|admin(istrative)?|end of study|study.end",
}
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
    with scratch_folder() as scratch, Database(local_budget(Resources.model_validate({})), scratch) as db:
        lines = _Draft(open_source(db, Sourced(source=data), "init")).lines(_path_from(folder, data))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with config.open("x", encoding="utf-8") as text:
            text.write("\n".join(lines) + "\n")
    except OSError as error:
        raise ConfigError(f"{config} cannot be written: {error.strerror}.") from None
    return config


class _Draft:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.chosen: dict[str, str] = {}
        for key, words in COLUMN_WORDS.items():
            free = [column for column in source.columns if column not in self.chosen.values()]
            if (key != "interval" or "exit" not in self.chosen) and (column := _likeliest(free, words.split())):
                self.chosen[key] = column
        self.others = [column for column in source.columns if column not in self.chosen.values()]
        source.load("given", dict.fromkeys(self.chosen.values() or source.columns[:1], "status"))

    def lines(self, path: str) -> list[str]:
        formula = " + ".join(name if name.isidentifier() else f"`{name}`" for name in self.others[:MOST_TERMS])
        times, intervals = self._times()
        return [
            "# A first draft, guessed from the file's columns and values. Check each line, then run `riskset check`.",
            f"# Columns: {_list(self.source.columns)}",
            "",
            "output: results/censoring.duckdb",
            "",
            "followup:",
            _line(f"  source: {_scalar(path)}", "paths count from this file's folder"),
            self._column_line("id", "id", "who a row is about"),
            *times,
            self._column_line("status", "status", "how a row ended: a column or an SQL expression"),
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
            return [self._column_line("interval", "interval", "rows are person-periods already")], []
        lines = []
        is_dated = "exit" in self.chosen and self._is_date("exit")
        if is_dated:
            ids = self._summary("id")
            if "start" in self.chosen and ids and ids["n_values"] < ids["n_rows"]:
                lines.append(self._column_line("entry", "start", "when a row starts"))
                lines.append(_line("  # origin:", "TO DO: each person's time zero, a column or one date"))
            else:
                lines.append(self._column_line("origin", "start", "each person's time zero: a column or one date"))
        elif "start" in self.chosen and not self._is_date("start"):
            lines.append(self._column_line("entry", "start", "when a row starts; without it, at 0"))
        lines.append(self._column_line("exit", "exit", "when a row ends"))
        width = "1 month" if is_dated else f"{_round_width(self._summary('exit')):g}"
        unit = "or 30 days, 1 week, 1 year" if is_dated else "in the unit of exit"
        return lines, ["intervals:", _line(f"  width: {width}", unit), ""]

    def _statuses(self) -> list[str]:
        rows = (
            self._ask("statuses", "status") if 0 < self._summary("status").get("n_values", 0) <= MOST_STATUSES else []
        )
        lines, placed = [], set()
        for key, words in MEANINGS.items():
            values = [row["value"] for row in rows if re.fullmatch(words, row["value"] or "", re.I)]
            lines.append(_line(f"  {key}: {_list(values)}", EXPLANATIONS[key]))
            placed.update(values)
        if unplaced := [row for row in rows if row["value"] not in placed]:
            lines.append("  # TO DO: put each of these values in one of the three lists.")
        return lines + [f"  #   {_status(row['value'])} ({counted(row['n_rows'], 'row')})" for row in unplaced]

    def _column_line(self, key: str, role: str, comment: str) -> str:
        if role in self.chosen:
            return _line(f"  {key}: {_scalar(self.chosen[role])}", comment)
        return _line(f"  # {key}:", f"TO DO: {comment}")

    def _is_date(self, role: str) -> bool:
        column = self.chosen[role]
        # A column that cannot be read is explained by the first check, when the config exists to be mended.
        with suppress(DataError):
            return self.source.load(f"{role}_time", {column: "time"})[column] in ("DATE", "TIMESTAMP")
        return self._summary(role)["largest"] is None

    def _summary(self, role: str) -> dict[str, Any]:
        return self._ask("summary", role)[0] if role in self.chosen else {}

    def _ask(self, macro: str, role: str) -> list[dict[str, Any]]:
        return self.source.db.rows(f"1_sources/starter:{macro}", table="given", column=self.chosen[role])


def _likeliest(columns: list[str], words: list[str]) -> str | None:
    parts = {column: re.findall("[a-z]+", re.sub("([a-z])([A-Z])", r"\1 \2", column).lower()) for column in columns}
    matches = [
        (parts[column] != [word], rank, position)
        for position, column in enumerate(columns)
        for rank, word in enumerate(words)
        if word in parts[column]
    ]
    return columns[min(matches)[2]] if matches else None


def _round_width(exits: dict[str, Any]) -> float:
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
    return f"{setting:<{COMMENT_COLUMN - 2}}  # {comment}"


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
