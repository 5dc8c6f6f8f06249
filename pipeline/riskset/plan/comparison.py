"""What a study compares, resolved against its history: the treatment, its strategies, and trials."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from riskset.config.comparison import Treatment
from riskset.config.quoting import enum_type, generated, literal
from riskset.config.schema import Config
from riskset.errors import ConfigError, collecting, some
from riskset.plan import formula
from riskset.plan.formula import Expression
from riskset.plan.history import Names
from riskset.plan.models import ModelPlan

STRATEGY, TRIAL = "strategy", "trial"


@dataclass(frozen=True)
class TreatmentPlan:
    settings: Treatment
    factor: Expression
    changes: bool  # whether it is assigned in every interval
    strategies: dict[str, str]  # the spells' column of each one's chance; empty for the two constant ones
    described: list[Expression]  # the covariates of table_one
    sources: set[str]  # the inputs' columns that it is made of,
    causes: set[str]  # and those that a model takes, as they are in its own row, for its causes

    @property
    def column(self) -> str:
        return generated(self.factor.columns[0])

    @property
    def chances(self) -> list[str]:
        """SQL for what each strategy prescribes."""
        return list(self.strategies.values()) or ["0", "1"]

    def built(self, held: str, one_spell_each: bool) -> dict[str, str]:
        """The spells' columns about it, from the history's column that holds it."""
        own = {name: name for name in self.strategies.values()}
        if self.changes or one_spell_each:
            return own
        own |= {self.column: f"first_value({held}) OVER past", "is_first": "row_number() OVER past = 1"}
        changed = f"{held} IS DISTINCT FROM first_value({held}) OVER past"
        return own | ({} if self.settings.assigned else {"has_changed": changed})


def own_columns(config: Config) -> list[str]:
    """Those that only the outcome's rows have."""
    return [STRATEGY] * bool(config.strategies and config.outcome) + [TRIAL] * bool(config.trials)


def define_own_columns(config: Config, names: Names, models: Sequence[ModelPlan]) -> list[str]:
    """The spells hold the first strategy, and the trial that would start in them."""
    for name in own_columns(config):
        for model in (own for own in models if own.about != "outcome" and name in map(str.lower, own.columns)):
            raise ConfigError(
                f"{model.formula_key}: '{name}' is a column of the outcome's rows alone. If you mean a column of your "
                "own, give it another name under history."
            )
        kind = enum_type(config.strategies) if name == STRATEGY else "INTEGER"
        sql = f"{literal(next(iter(config.strategies)))}::{kind}" if name == STRATEGY else "first_t"
        names.derive(name, "outcome.formula", sql, kind=kind)
    return own_columns(config)


def resolve_treatment(config: Config, names: Names, models: Sequence[ModelPlan]) -> TreatmentPlan | None:
    if (settings := config.treatment) is None:
        return None
    history, trials = names.history, config.trials
    held, strategies = names.resolve(settings.column, "treatment.column"), {}
    history.moves |= config.treatment_changes

    def require_earlier(key: str, columns: set[str]) -> None:
        if held in history.closure(columns, now=True):
            raise ConfigError(
                f"{key} reads the treatment '{settings.column}' of its own interval, which is what it is to predict. "
                f"Read the interval before, with lag({settings.column}, 1, 0) OVER past under history."
            )

    def read_by(chosen: Iterator[ModelPlan]) -> set[str]:
        return {names.resolve(name, model.formula_key) for model in chosen for name in model.columns}

    with collecting() as attempt:
        for model in (model for model in models if model.about == "treatment"):
            with attempt():
                require_earlier(model.formula_key, read_by(iter([model])))
        for number, (name, text) in enumerate(config.strategies.items(), 1):
            with attempt():
                strategies[name] = f"chance_{number}"
                names.expression(strategies[name], text, f"strategies.{name}", "DOUBLE")
                require_earlier(f"strategies.{name}", {strategies[name]})
        with attempt():
            if trials:
                names.expression("starts_trial", trials.eligible, "trials.eligible", "BOOLEAN")
    sources = history.closure({held})
    adjusted = read_by(model for model in models if model.about == "treatment" or (trials and model.about == "outcome"))
    factor = replace(formula.column(settings.column.strip()), kind="category")
    described = _described(config, models, [settings.column, *own_columns(config), *made_of(names, settings.column)])
    causes = history.closure(adjusted, now=True) - sources
    return TreatmentPlan(settings, factor, config.treatment_changes, strategies, described, sources, causes)


def made_of(names: Names, compared: str | None) -> list[str]:
    """The history's other columns that read its value in their own row."""
    held = compared and names.resolve(compared, "outcome")
    own = {name: names.resolve(name, "outcome") for name in names.defined.values()}
    return [name for name, column in own.items() if held in names.history.closure({column}, now=True) - {column}]


def _described(config: Config, models: Sequence[ModelPlan], left_out: Sequence[str]) -> list[Expression]:
    """Every model's covariates, as they were before any arithmetic."""
    assert config.weights is not None
    found, order = [], ["treatment", "outcome", "censoring"]
    for model in sorted(models, key=lambda own: order.index(own.about)):
        for factor in model.covariates:
            is_derived = factor.numbers and factor.kind != "category"
            found += [formula.column(name) for name in factor.numbers] if is_derived else [factor]
    found += map(formula.column, config.weights.balance)
    hidden = set(map(generated, left_out))
    return [own for own in dict.fromkeys(found) if not own.uses_t and hidden.isdisjoint(map(generated, own.columns))]


def require_sound_outcome(config: Config, models: Sequence[ModelPlan]) -> None:
    outcome = next((model for model in models if model.about == "outcome"), None)
    if outcome is None:
        return
    held, problems = set(map(generated, outcome.columns)), []
    if mixed := [factor.name for factor in outcome.covariates if factor.uses_t]:
        problems.append(f"outcome.formula: {some(mixed)} mixes t with a column. Write it as x:t or x:I(t**2).")
    for model in stabilisers(config, models):
        if lacking := [name for name in model.columns if generated(name) not in held]:
            problems.append(
                f"{model.formula_key} has {some(lacking)}, which outcome.formula lacks, so the weights would leave the "
                "selection by it uncorrected. Add it to outcome.formula, or take it out of the numerator."
            )
    if config.trials and config.treatment:
        held |= set(map(generated, config.trials.unadjusted))
        terms = formula.parse(config.treatment.formula or "", "treatment.formula").terms
        confounders = dict.fromkeys(name for term in terms for factor in term for name in factor.columns)
        if lacking := [name for name in confounders if generated(name) not in held]:
            problems.append(
                f"treatment.formula has {some(lacking)}, which outcome.formula lacks. No weight corrects confounding "
                "at a trial's start, so add it to outcome.formula; or, if this is meant, list it in trials.unadjusted."
            )
    if problems:
        raise ConfigError(*dict.fromkeys(problems))


def stabilisers(config: Config, models: Sequence[ModelPlan]) -> list[ModelPlan]:
    """The numerators in the weights of the outcome's rows. A strategy has none for the treatment."""
    if not (config.outcome and config.outcome.is_stabilised):
        return []
    return [own for own in models if own.stabilises and not (own.about == "treatment" and config.strategies)]
