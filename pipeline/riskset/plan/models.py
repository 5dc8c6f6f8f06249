"""The models that a config asks for, numerators included."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from riskset.config.analysis import Cause, Model
from riskset.config.quoting import generated
from riskset.config.schema import Config
from riskset.errors import ConfigError, collecting
from riskset.plan.formula import Expression, Formula, Written, column, distinct, parse
from riskset.plan.statuses import Statuses

MOST_PARAMETERS = 6_000
INTERVALS = replace(column("t"), kind="category")

# A "model" is an alternative for the one cause of censoring, and a "cause" is one of several.
Role = Literal["model", "cause", "numerator", "treatment", "outcome"]


@dataclass(frozen=True)
class ModelPlan:
    name: str
    key: str
    role: Role
    settings: Model
    terms: list[Written]  # the baseline first
    formula_key: str
    cause: int  # its number, or for an outcome model the event's
    is_for_weights: bool
    stabilises: "ModelPlan | None" = None  # the model that a numerator depends on

    @property
    def about(self) -> str:
        """What its 1s are: censoring, treatment or outcome."""
        role = (self.stabilises or self).role
        return "censoring" if role in ("model", "cause") else role

    @property
    def by_rule(self) -> bool:
        return isinstance(self.settings, Cause) and self.settings.rule is not None

    @property
    def factors(self) -> list[Expression]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @property
    def covariates(self) -> list[Expression]:
        return [factor for factor in self.factors if not factor.of_time]

    @property
    def columns(self) -> list[str]:
        return list({name.lower(): name for factor in self.covariates for name in factor.columns}.values())

    @property
    def formula_uses_t(self) -> bool:
        return any(factor.uses_t for term in parse(self.settings.formula or "", self.key).terms for factor in term)

    @property
    def eligible(self) -> str | None:
        """The spells' column that holds `settings.eligible`."""
        return self.settings.eligible and generated(self.name, "eligible")


def plan_models(config: Config) -> list[ModelPlan]:
    """Each after those that it depends on."""
    models: list[ModelPlan] = []
    role: Role = "cause" if config.causes else "model"
    with collecting() as attempt:
        for number, (name, settings) in enumerate(config.named_models.items(), 1):
            with attempt():
                cause, key = number if config.causes else 1, config.key_of(name)
                terms = terms_of(settings, key)
                models.append(ModelPlan(name, key, role, settings, terms, f"{key}.formula", cause, cause == number))
    if config.weights:
        models += [_numerator(model, config.weights.numerator) for model in models if model.is_for_weights]
    models += [*_treatment_models(config), *_outcome_models(config)]
    if len({model.name.strip().lower() for model in models}) < len(models):
        raise ConfigError("Two models would share a name, letter case apart. Rename one of models or causes.")
    return models


def _numerator(model: ModelPlan, default: str) -> ModelPlan:
    """It depends on nothing but t and its own covariates. Were it 0 outside `eligible`, it would undo the weights."""
    own = model.settings.numerator if isinstance(model.settings, Cause) else None
    key = f"{model.key}.numerator" if own else "weights.numerator"
    settings = model.settings.model_copy(
        update={"formula": own or default, "by_interval": False, "by_group": None, "eligible": None}
    )
    name = f"{model.name}_numerator" if model.role == "cause" else "numerator"
    return ModelPlan(
        name, key, "numerator", settings, terms_of(settings, model.key, key), key, model.cause, True, model
    )


def _treatment_models(config: Config) -> Iterator[ModelPlan]:
    treatment, trials = config.treatment, config.trials
    if treatment is None or (trials and trials.analysis == "intention_to_treat"):
        return
    names = ["initial"] * (not trials and treatment.first_row != "pooled")
    for name in names + ["starting", "continuing"] * config.treatment_changes:
        shared: dict[str, str] = {"link": treatment.link, "penalty": treatment.penalty}
        shared["baseline"] = "1" if name == "initial" else treatment.baseline
        settings, key = Model.model_validate(shared | {"formula": treatment.formula}), "treatment.formula"
        yield (
            model := ModelPlan(name, "treatment", "treatment", settings, terms_of(settings, "treatment"), key, 0, True)
        )
        if treatment.target == "everyone":
            settings, key = Model.model_validate(shared | {"formula": treatment.numerator}), "treatment.numerator"
            terms = terms_of(settings, "treatment", key)
            yield ModelPlan(f"{name}_numerator", key, "numerator", settings, terms, key, 0, True, model)


def _outcome_models(config: Config) -> Iterator[ModelPlan]:
    if outcome := config.outcome:
        written = outcome.formula or (config.compared and f"`{config.compared}`")
        settings, events = (
            Model(formula=written, baseline=outcome.baseline, link=outcome.link),
            Statuses.of(config).events,
        )
        for number, event in enumerate(events, 1):
            name, terms = f"outcome_{event}" if events[1:] else "outcome", terms_of(settings, "outcome")
            yield ModelPlan(name, "outcome", "outcome", settings, terms, "outcome.formula", number, False)


def _beside_splines(formula: Formula, baseline: list[Written]) -> list[Written]:
    """x * z brings in x, which rcs(x) holds already."""
    splines = {term[0].identity for term in [*baseline, *formula.terms] if [f.kind for f in term] == ["spline"]}
    linear = [term for term in formula.terms if [f.kind for f in term] == ["plain"] and term[0].identity in splines]
    return [term for term in formula.terms if term not in linear or frozenset(term) not in formula.implied]


def terms_of(settings: Model, key: str, formula_key: str | None = None) -> list[Written]:
    terms = _pooled_terms(settings, key, formula_key)
    if settings.by_group is None:
        return terms
    # Every term differs by group, which is a separate fit in each.
    group = separating(settings.by_group)
    if group.of_time:
        raise ConfigError(f"{key}.by_group names a column. For a fit in each interval, set by_interval: true.")
    terms = [term for term in terms if not any(factor.identity == group.identity for factor in term)]
    return distinct([*terms, (group,), *((*term, group) for term in terms)])


def separating(name: str) -> Expression:
    return replace(column(name.strip()), kind="category")


def _pooled_terms(settings: Model, key: str, formula_key: str | None) -> list[Written]:
    formula = parse(settings.formula or "", formula_key or f"{key}.formula")
    if settings.baseline.strip().lower() != "intervals":
        baseline = parse(settings.baseline, f"{key}.baseline").terms
        if others := [name for term in baseline for factor in term for name in factor.columns]:
            raise ConfigError(
                f"{key}.baseline is 'intervals' or a formula in t alone, but it uses {others[0]}. Move that to formula."
            )
        return distinct([(), *baseline, *_beside_splines(formula, baseline)])
    # x * t brings in t, which interval intercepts hold already.
    terms = [
        term
        for term in _beside_splines(formula, [])
        if frozenset(term) not in formula.implied or not all(f.of_time for f in term)
    ]
    if settings.by_interval:
        if any(factor.of_time for term in terms for factor in term):
            raise ConfigError(
                f"{key}: by_interval lets every effect vary with time already. Remove t from the formula."
            )
        terms = [(*term, INTERVALS) for term in terms]
    return distinct([(INTERVALS,), *terms])
