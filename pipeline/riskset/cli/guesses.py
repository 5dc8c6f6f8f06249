"""Which column of a follow-up table fills which key. A name suggests it, and the values must bear it out."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import count

from riskset.engine.database import Row
from riskset.errors import ConfigError, DataError
from riskset.sources import Role, Source

MOST_STATUSES = 30
MOST_UNNAMED_TRIED = 10
NEARLY_ALL = 0.9  # Stray rows are for `riskset check` to name.

# For each key, words in the name of a column that may fill it, the likeliest first. ADaM's and OMOP's are among them.
WORDS = {
    "where": "paramcd cohort_definition_id",
    "id": "usubjid subjid patid ptid seqn pid subject patient person participant member id",
    "status": "cnsr status outcome dcsreas reason disposition eosstt event fustat censor censored cens died death lost",
    "entry": "tstart entry start first",
    "origin": "startdt randdt trtsdt tstart entry start enrolled enrol enroll enrolment enrollment accepted index "
    "baseline randomised randomized first",
    "exit": "aval adt eosdt tstop exit stop end left last futime followup time duration days weeks months years "
    "day week month year",
    "interval": "interval period t month week wave year",
}
# What a status means, where its words leave little doubt.
MEANINGS = {
    "censored": r"lost|ltfu|lost to follow.?up|withdr[ae]wn?|withdrawal( by subject)?|drop(ped)?.?out|disenroll?ed"
    r"|censored",
    "event": r"died|dead|death|deceased|event|relapsed?",
    "other": r"completed?|done|alive|ongoing|followed|active|admin(istrative)?|end of study|study.end",
}

_tables = count()


def named(columns: Sequence[str], key: str) -> list[str]:
    """The columns whose names suggest a key, the likeliest first."""
    ranks: dict[str, tuple[bool, int]] = {}
    for column in columns:
        own = re.findall("[a-z]+", re.sub("([a-z])([A-Z])", r"\1 \2", column).lower())
        for rank, word in enumerate(WORDS[key].split()):
            is_exact = "_".join(own) == word
            # In OMOP, a concept is a code for a kind of thing.
            if (is_exact or word in own) and "concept" not in own and (key == "id" or is_exact or "id" not in own):
                ranks[column] = min(ranks.get(column, (True, rank)), (not is_exact, rank))
    return sorted(ranks, key=ranks.__getitem__)


def meaning(column: str, value: str | None) -> str | None:
    """A code such as 0 or 1 is never guessed, but for those of CNSR, which ADaM defines."""
    if column.upper() == "CNSR" and re.fullmatch(r"\d+(\.0)?", value or ""):
        return "censored" if float(value or 0) else "event"
    return next((key for key, words in MEANINGS.items() if re.fullmatch(words, value or "", re.I)), None)


class Guesses:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.chosen: dict[str, str] = {}
        self.doubts: dict[str, str] = {}
        self.summary = cache(self._summary)

    def choose_columns(self) -> None:
        likely = self._named("status")
        tried = likely or self.source.columns[:MOST_UNNAMED_TRIED]
        statuses = [one for one in tried if 0 < self.summary(one)["n_values"] <= MOST_STATUSES]
        statuses = [one for one in statuses if likely or self._share_understood(one) > 0.5]
        self._choose("status", sorted(statuses, key=lambda one: -self._share_understood(one)))
        self._choose_times()
        self._choose_id()

    def values(self, column: str) -> list[Row]:
        return self._ask("values", {column: "status"})

    def clock(self, column: str) -> str | None:
        """What its values count, if they can be times: dates, calendar years, or a duration."""
        found = self.summary(column, "time")
        if not found["n_values"]:  # Such as dates that read both ways, which `riskset check` will ask about.
            return "dates" if self.summary(column).get("looks_like_dates") else None
        if found["largest"] is None:
            return "dates"
        if found["smallest"] >= 1900 and found["largest"] <= 2100:
            return "years"
        is_flag = (found["n_values"], found["smallest"], found["largest"]) == (2, 0, 1)
        return None if is_flag or found["largest"] < 0 else "duration"

    def _choose_times(self) -> None:
        starts = {}
        for exit in (one for one in self._named("exit") if self.clock(one)):
            clock = self.clock(exit)
            own = [
                one
                for one in self._named("entry" if clock == "duration" else "origin")
                if one != exit
                and (self.clock(one) or "duration") == clock
                and self._holds("forwards", {one: "time", exit: "time"}, if_unreadable=clock == "dates")
            ]
            # A calendar year with no start is a covariate, such as the year of diagnosis.
            if own or clock != "years":
                starts[exit] = own
        exits = [exit for exit in starts if starts[exit] or self.clock(exit) == "duration"] or list(starts)
        if exits:
            exit = exits[0]
            self._choose("exit", [one for one in exits if one not in starts[exit]])
            self._choose("entry" if self.clock(exit) == "duration" else "origin", starts[exit])
            if named([exit], "interval") or re.search(r"(?<![a-z])age", exit, re.I):
                self.doubts["exit"] = "is this the time of exit?"

    def _choose_id(self) -> None:
        ids = [one for one in self._named("id") if self.summary(one)["n_values"]]
        ids = [one for one in ids if self.summary(one)["is_whole"] is not False]
        many = [one for one in ids if self.summary(one)["n_values"] > min(self.summary(one)["n_rows"] / 2, 100)]
        for one in ids:
            if self.summary(one)["n_values"] == self.summary(one)["n_filled"] or self._explain_repeats(one):
                self._choose("id", [one, *(other for other in many if ids.index(other) < ids.index(one))])
                return
        if self._choose("id", many):
            self.doubts["id"] = "ids repeat, and no column puts their rows in turn"

    def _explain_repeats(self, id: str) -> bool:
        """Whether its rows follow one another, as start-stop rows or as person-periods. If so, that is the layout."""
        start, exit = self.chosen.get("entry") or self.chosen.get("origin"), self.chosen.get("exit")
        if start and exit and self._holds("spans", {id: "id", start: "time", exit: "time"}):
            self.chosen["entry"] = self.chosen.pop("origin", start)
            return True
        free = [one for one in self.source.columns if one not in (id, self.chosen.get("status"))]
        likely = named(free, "interval")
        for one in dict.fromkeys(likely + free[:MOST_UNNAMED_TRIED]):
            found = self.summary(one, "time")
            # People share their intervals, whereas a row's own number counts up within any column that sorts them.
            is_shared = found["n_values"] < found.get("n_rows", 0) or self.summary(id)["n_values"] == 1
            if is_shared and found.get("is_whole") and self._holds("periods", {id: "id", one: "time"}):
                for key in ("exit", "entry", "origin"):
                    self.chosen.pop(key, None)
                self.chosen["interval"] = one
                if one not in likely:
                    self.doubts["interval"] = "chosen as it counts up within each id"
                return True
        return False

    def _choose(self, key: str, columns: list[str]) -> str | None:
        if columns:
            self.chosen[key] = columns[0]
        if columns[1:]:
            self.doubts[key] = f"or {', '.join(columns[1:4])}?"
        return self.chosen.get(key)

    def _named(self, key: str) -> list[str]:
        return named([one for one in self.source.columns if one not in self.chosen.values()], key)

    def _share_understood(self, column: str) -> float:
        values = self.values(column)
        return sum(bool(meaning(column, row["value"])) for row in values) / len(values)

    def _summary(self, column: str, role: Role = "status") -> Row:
        return (self._ask("summary", {column: role}) or [{"n_values": 0}])[0]

    def _holds(self, pattern: str, roles: dict[str, Role], if_unreadable: bool = False) -> bool:
        rows = self._ask(pattern, roles)
        return (rows[0]["share"] or 0) >= NEARLY_ALL if rows else if_unreadable

    def _ask(self, question: str, roles: dict[str, Role]) -> list[Row]:
        """No rows if the columns cannot be read in these roles."""
        try:
            self.source.load(table := f"considered_{next(_tables)}", roles)
            return self.source.db.rows(f"1_sources/starter:{question}", table=table)
        except (ConfigError, DataError):
            return []
