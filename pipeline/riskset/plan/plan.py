"""A config resolved against its sources: all that the scripts in `sql/` are rendered from."""

from dataclasses import dataclass, field

from riskset.config.duration import Duration
from riskset.plan.formula import Expression
from riskset.plan.grid import MOST_INTERVALS, Grid
from riskset.plan.models import INTERVALS, MOST_PARAMETERS, ModelPlan
from riskset.plan.statuses import Statuses


@dataclass(frozen=True)
class DatedTable:
    """A source of measurements or of records."""

    name: str
    key: str
    id: str
    id_type: str
    time: str
    columns: dict[str, str]  # name: type
    where: str | None = None
    variable: str | None = None  # the name of the records' aggregate
    aggregate: str | None = None
    window: Duration | None = None


@dataclass(frozen=True)
class HistoryEntry:
    name: str
    key: str
    sql: str
    replaces: bool


@dataclass
class History:
    """What is worked out for each interval, and which columns that takes."""

    steps: list[list[HistoryEntry]] = field(default_factory=list)  # no entry reads another of its own step
    ages: dict[str, str] = field(default_factory=dict)  # name: the measured column
    builtins: set[str] = field(default_factory=set)
    moves: bool = False  # whether anything changes from one interval to the next by itself
    lags: bool = False
    hides_t: bool = False  # whether t is read although the follow-up has another column of that name
    aliases: dict[str, str] = field(default_factory=dict)  # a spelling: the column
    reads: set[str] = field(default_factory=set)  # lower-case names
    varying: set[str] = field(default_factory=set)  # lower-case names that are not the follow-up's own columns


@dataclass(frozen=True)
class Plan:
    layout: str
    grid: Grid
    statuses: Statuses
    models: list[ModelPlan]

    # SQL over the follow-up source. With `periods` and `visits`, exit is the interval or the visit.
    id: str
    id_type: str
    exit: str
    entry: str | None
    origin: str | None
    status: str | None
    cluster: str | None
    sampling_weight: str | None
    as_of: str | None
    dates: bool
    covariates: dict[str, str]  # name: type

    event_first: bool
    censored_exit: str | None
    exit_inclusive: bool | None
    visit_window: Duration | None
    bridge: Duration | None
    gaps: str | None
    censors_gaps: bool

    measurements: list[DatedTable]
    records: list[DatedTable]
    history: History
    shown: list[str]  # the columns of risk_set
    groups: list[Expression]  # for calibration, besides or instead of the models' own
    balance: list[Expression]
    weighted: bool
    group: str | None  # of the survival curve

    @property
    def dated(self) -> list[DatedTable]:
        return self.measurements + self.records

    @property
    def last_seen(self) -> bool:
        return self.censored_exit == "last_seen"

    @property
    def origin_column(self) -> str:
        return "_origin" if self.origin else "0"

    @property
    def person_columns(self) -> list[str]:
        given = {"_origin": self.origin, "_cluster": self.cluster, "_weight": self.sampling_weight}
        return [name for name, source in given.items() if source]

    @property
    def rules(self) -> list[int]:
        return [model.cause for model in self.models if model.by_rule and model.role == "cause"]

    @property
    def most_intervals(self) -> int:
        has_intercepts = any(INTERVALS in model.factors for model in self.models)
        return MOST_PARAMETERS if has_intercepts else MOST_INTERVALS

    @property
    def exposure(self) -> bool:
        return any(model.settings.link == "exponential" for model in self.models)

    @property
    def expands(self) -> bool:
        """Whether rows must be cut into spells of one interval."""
        one_interval_each = self.layout in ("periods", "visits") and not self.bridge
        return not one_interval_each and (self.history.moves or (self.exposure and self.grid.calendar))

    @property
    def one_spell_each(self) -> bool:
        return self.layout == "people" and not (self.dated or self.expands)

    @property
    def group_is_given(self) -> bool:
        """Whether the curve's group is the follow-up's own column, and so known for people in no risk set."""
        return self.group is not None and self.group.lower() not in self.history.varying

    @property
    def stored_columns(self) -> list[str]:
        """What the published spells hold besides their id, extent and outcome."""
        own = [name for name in self.person_columns if name != "_origin" or self.grid.calendar]
        eligible = dict.fromkeys(model.eligible for model in self.models if model.eligible)
        return [*own, *eligible, *self.shown]

    @property
    def factors(self) -> list[Expression]:
        return list(dict.fromkeys([*(f for model in self.models for f in model.factors), *self.groups, *self.balance]))
