"""A config resolved against its sources: all that the scripts in `sql/` are rendered from."""

from dataclasses import dataclass
from functools import cached_property

from riskset.config.comparison import Outcome, Trials
from riskset.config.quoting import generated, identifier
from riskset.plan.comparison import TreatmentPlan
from riskset.plan.formula import Expression
from riskset.plan.grid import MOST_INTERVALS, Grid
from riskset.plan.history import History
from riskset.plan.models import INTERVALS, MOST_PARAMETERS, ModelPlan
from riskset.plan.statuses import Statuses
from riskset.plan.windows import Window, lanes_of, numbers

PERSON_COLUMNS = ("origin", "cluster", "sampling_weight")
LENGTH = "boundary(last_t, origin) - boundary(last_t - 1, origin)"


@dataclass(frozen=True)
class Table:
    """A source, as `04_stated.sql` reads it."""

    name: str
    key: str
    relation: str
    stated: dict[str, str]  # each column's SQL


@dataclass(frozen=True)
class DatedTable(Table):
    time: str
    columns: tuple[str, ...] = ()  # that are measured
    windows: tuple[Window, ...] = ()
    kind: str = ""  # SQL for all that decides which windows take a record

    @property
    def entries(self) -> dict[str, list[int]]:
        """The keys of the config that read it, each with the numbers of its windows."""
        keys = dict.fromkeys(window.key for window in self.windows)
        return {key: numbers(own for own in self.windows if own.key == key) for key in keys} or {self.key: []}


@dataclass(frozen=True)
class Plan:
    layout: str
    grid: Grid
    statuses: Statuses
    models: list[ModelPlan]

    followup: Table
    person_columns: tuple[str, ...]  # those of origin, cluster and sampling_weight that the config gives
    as_of: str
    dates: bool
    by_date: bool
    exit_day: int
    last_seen: bool
    knows_censored_exit: bool
    visit_window: float | None
    bridge: str  # SQL for its months and its length, which is NULL if no gap is bridged
    censors_gaps: bool
    censored_may_continue: bool

    measurements: list[DatedTable]
    records: list[DatedTable]
    history: History
    shown: list[str]  # the study's columns in the spells
    hidden: list[str]  # those that are not in risk_set
    types: dict[str, str]  # of those, by generated name

    groups: list[Expression]  # for calibration, instead of the models' own
    balance: list[Expression]
    weighted: bool
    group: Expression | None  # of the survival curve
    reported: list[int]  # the intervals that end at weights.times

    treatment: TreatmentPlan | None
    trials: Trials | None
    outcome: Outcome | None
    compared: str | None  # the column whose values the risks are given for
    made_of_compared: list[str]  # the other columns that read its value in their own row
    spreads_clusters: bool = False  # whether they are few, and so may be too large to keep in one batch

    @property
    def dated(self) -> list[DatedTable]:
        return self.measurements + self.records

    @property
    def windows(self) -> list[Window]:
        return [window for table in self.records for window in table.windows]

    @cached_property
    def packed(self) -> dict[str, str]:
        """The `any` windows that are stored as bits, each with the SQL that takes it out of its lane."""
        lanes = [lanes_of(table.name, table.windows, 0) for table in self.records]
        # Building reads these by name.
        named = [own for own in self.factors if own.kind == "category" or own.sql.count("(")]
        read = {generated(name) for own in named for name in own.columns} | {self.group_column}
        read |= {self.treatment.column} if self.treatment else set()
        stored = {name for name, held in self.history.columns.items() if held == name} - read
        return {name: own.values[name] for own in lanes for name in own.flags if name in stored}

    @property
    def lanes(self) -> list[str]:
        """Those that hold them."""
        flags = [lanes_of(table.name, table.windows, 0).flags for table in self.records]
        return list(dict.fromkeys(lane for own in flags for name, lane in own.items() if name in self.packed))

    @property
    def first_interval(self) -> int:
        return 0 if self.layout == "periods" else 1

    @property
    def person_constants(self) -> dict[str, str]:
        """SQL for those that the config leaves out."""
        return {name: self.followup.stated[name] for name in PERSON_COLUMNS if name not in self.person_columns}

    @property
    def cluster(self) -> bool:
        return "cluster" in self.person_columns

    @property
    def sampling_weight(self) -> bool:
        return "sampling_weight" in self.person_columns

    @property
    def unit(self) -> str:
        """The column of the independent unit."""
        return "cluster" if self.cluster else "id"

    def about(self, subject: str) -> list[ModelPlan]:
        return [model for model in self.models if model.about == subject]

    @property
    def causes(self) -> list[ModelPlan]:
        """One model for each cause of censoring: those that the weights are made of."""
        return [model for model in self.about("censoring") if model.is_for_weights and not model.stabilises]

    @property
    def has_curve(self) -> bool:
        return self.weighted and not self.trials

    @property
    def per_protocol(self) -> bool:
        return self.trials is not None and self.trials.analysis == "per_protocol"

    @property
    def ends_early(self) -> bool:
        """Whether the outcome's rows must know how much of their interval was observed."""
        return bool(self.outcome or self.treatment) and self.layout in ("people", "spans")

    @property
    def rules(self) -> list[int]:
        return [model.cause for model in self.causes if model.by_rule]

    @property
    def most_intervals(self) -> int:
        return MOST_PARAMETERS if any(INTERVALS in model.factors for model in self.models) else MOST_INTERVALS

    @property
    def exposure(self) -> bool:
        return any(model.settings.link == "exponential" for model in self.models)

    @property
    def expands(self) -> bool:
        """Whether rows must be cut into spells of one interval."""
        return not self.one_interval_each and (self.history.moves or (self.exposure and self.grid.calendar))

    @property
    def cuts(self) -> int:
        """How many intervals after each change are spells of their own, because a lag has yet to follow it."""
        return 0 if self.one_interval_each or self.expands else int(self.history.delay)

    @property
    def one_interval_each(self) -> bool:
        """Whether no row of the follow-up covers more."""
        return self.layout in ("periods", "visits") and self.bridge.endswith("NULL")

    @property
    def one_spell_each(self) -> bool:
        return self.layout == "people" and not (self.dated or self.expands or self.cuts)

    @property
    def group_column(self) -> str | None:
        return generated(self.group.columns[0]) if self.group else None

    @property
    def built(self) -> dict[str, str]:
        """What a spell holds besides its id, extent and outcome, as SQL on the history."""
        own = [name for name in self.person_columns if name != "origin" or (self.grid.calendar and self.measurements)]
        own += [model.eligible for model in self.models if model.eligible]
        built = {name: identifier(name) for name in (*own, *self.lanes)}
        shown = [name for name in map(generated, self.shown) if name not in self.packed]
        built |= {name: identifier(self.history.columns.get(name, name)) for name in shown}
        if self.exposure:
            built |= {"exposure": f"coalesce(observed, {LENGTH})"} | ({"length": LENGTH} if self.grid.calendar else {})
        if self.rules:
            built["broken_rule"] = f"CASE {' '.join(f'WHEN rule_{k} THEN {k}' for k in self.rules)} END"
        if treatment := self.treatment:
            built |= treatment.built(built[treatment.column], self.one_spell_each)
        built |= {"starts_trial": "starts_trial"} if self.trials else {}
        return built | ({"share": "coalesce(share, 1)"} if self.ends_early else {})

    @property
    def factors(self) -> list[Expression]:
        others = [*self.groups, *self.balance, *(self.treatment.described if self.treatment else ())]
        return list(dict.fromkeys([*(f for model in self.models for f in model.factors), *others]))
