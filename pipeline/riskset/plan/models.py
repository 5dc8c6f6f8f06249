"""The models that a config asks for, numerators included."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from riskset.config.analysis import Cause, Model
from riskset.config.schema import Config
from riskset.errors import ConfigError, collecting
from riskset.plan.formula import Expression, Formula, Written, column, distinct, parse

MOST_PARAMETERS = 6_000
INTERVALS = replace(column("t"), kind="category")


@dataclass(frozen=True)
class ModelPlan:
    name: str
    key: str
    role: Literal["model", "cause", "numerator"]
    settings: Model
    terms: list[Written]  # the baseline first
    cause: int = 1
    left_out: tuple[int, ...] = ()  # outcomes that come first within an interval
    by_rule: bool = False
    parent: "ModelPlan | None" = None  # a numerator's model

    @property
    def factors(self) -> list[Expression]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @property
    def covariates(self) -> list[Expression]:
        return [factor for factor in self.factors if not factor.of_time]

    @property
    def required(self) -> list[Expression]:
        """A row that lacks any of these is not fitted."""
        return list(dict.fromkeys([*self.covariates, *(self.parent.covariates if self.parent else ())]))

    @property
    def columns(self) -> list[str]:
        return list({name.lower(): name for factor in self.covariates for name in factor.columns}.values())

    @property
    def eligible(self) -> str | None:
        """The spells' column that holds `settings.eligible`."""
        return self.settings.eligible and f"_eligible_{self.parent.name if self.parent else self.name}"


def plan_models(config: Config, events: int) -> list[ModelPlan]:
    models: list[ModelPlan] = []
    with collecting() as attempt:
        for number, (name, settings) in enumerate(config.named_models.items(), 1):
            with attempt():
                cause, key = number if config.causes else 1, config.key_of(name)
                earlier = () if settings.link == "exponential" else range(1, cause)
                left_out = (*earlier, *(range(-events, 0) if config.followup.ties == "event_first" else ()))
                role: Literal["model", "cause"] = "cause" if config.causes else "model"
                by_rule = isinstance(settings, Cause) and settings.rule is not None
                models.append(ModelPlan(name, key, role, settings, terms_of(settings, key), cause, left_out, by_rule))
    models += list(_numerators(config, models))
    if len({model.name.lower() for model in models}) < len(models):
        raise ConfigError("Two models or numerators would share a name, letter case apart. Rename one.")
    return models


def _numerators(config: Config, models: list[ModelPlan]) -> Iterator[ModelPlan]:
    if config.weights is None:
        return
    for model in models if config.causes else models[:1]:
        own = model.settings.numerator if isinstance(model.settings, Cause) else None
        key = f"{model.key}.numerator" if own else "weights.numerator"
        settings = model.settings.model_copy(update={"formula": own or config.weights.numerator, "by_interval": False})
        name = f"{model.name}_numerator" if config.causes else "numerator"
        terms = terms_of(settings, model.key, key)
        yield replace(model, name=name, key=key, role="numerator", settings=settings, terms=terms, parent=model)


def _beside_splines(formula: Formula, baseline: list[Written]) -> list[Written]:
    """x * z brings in x, which rcs(x) holds already."""
    splines = {term[0].identity for term in [*baseline, *formula.terms] if [f.kind for f in term] == ["spline"]}
    linear = [term for term in formula.terms if [f.kind for f in term] == ["plain"] and term[0].identity in splines]
    return [term for term in formula.terms if term not in linear or frozenset(term) not in formula.implied]


def terms_of(settings: Model, key: str, formula_key: str | None = None) -> list[Written]:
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
