"""The views that expand spells on demand, with the fitted models written into them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from riskset.config.quoting import column, literal
from riskset.engine.templates import render
from riskset.fits.fitted import Fitted
from riskset.plan.comparison import STRATEGY
from riskset.risksets.cohort import Cohort
from riskset.risksets.views import published, risk_set_views
from riskset.store.model_sql import hazard_of, odds_of, staying_of

Bounds = tuple[float, float]


def views(cohort: Cohort, models: Sequence[Fitted], spells: str, truncation: Mapping[str, Bounds]) -> dict[str, str]:
    own, censoring = (
        _Views(cohort, models, spells, truncation),
        [one for one in models if one.plan.about == "censoring"],
    )
    labelled = [own.hazards(model, f"{literal(model.plan.name)} AS model, ") for model in censoring]
    found = {"hazards": own.hazards(models[0]), "model_hazards": "\nUNION ALL\n".join(labelled)}
    found |= {"weights": own.weights()} if cohort.plan.weighted else {}
    found |= {"outcome_rows": own.outcome_rows()} if cohort.plan.outcome else {}
    return risk_set_views(cohort.order, spells) | found


@dataclass(frozen=True)
class _Views:
    cohort: Cohort
    models: Sequence[Fitted]
    spells: str
    truncation: Mapping[str, Bounds]

    @property
    def _sampling_weight(self) -> str:
        return "sampling_weight" if self.cohort.plan.sampling_weight else "1e0"

    def _scored(self, models: Sequence[Fitted], last_t: str) -> str:
        cohort = self.cohort
        factors = [cohort.factors[factor] for model in models for factor in model.plan.covariates]
        variables = {f"value_{cohort.space.index[name]}": sql for one in factors for name, sql in one.variables.items()}
        odds = {f"odds_{number}": odds_of(cohort, model) for number, model in enumerate(models)}
        return render("4_results/scored", spells=self.spells, variables=variables, odds=odds, last_t=last_t)

    def hazards(self, model: Fitted, label: str = "") -> str:
        response = self.cohort.order.response(model.plan)
        fitted = {"hazard": hazard_of(model, "odds_0"), "path_uncensored": _along(staying_of(model, "odds_0"))}
        scored = self._scored([model], response.last_t)
        return render("4_results/hazards", scored=scored, ones=response.ones, label=label, **fitted)

    def _factors(self, **more: str) -> str:
        order, plan = self.cohort.order, self.cohort.plan
        weighing = [model for model in self.models if model.plan.is_for_weights]
        products: dict[str, list[str]] = {"staying": [], "staying_own": [], "stabiliser": []}
        cases: dict[str, list[str]] = {"p_treated": [], "p_taken": [], "p_numerator": []}
        for number, model in enumerate(weighing):
            treated, staying = (own(model, f"odds_{number}") for own in (hazard_of, staying_of))
            if model.plan.about == "treatment":
                applies = f"WHEN t = first_t AND {order.assigns(model.plan)} THEN"
                taken = f"{applies} CASE WHEN {order.is_treated} THEN {treated} ELSE {staying} END"
                cases["p_numerator" if model.plan.stabilises else "p_taken"].append(taken)
                cases["p_treated"] += [] if model.plan.stabilises else [f"{applies} {treated}"]
            elif model.plan.stabilises:
                products["stabiliser"].append(staying)
            else:
                within = f"CASE WHEN t <= {order.response(model.plan).last_t} THEN {staying} ELSE 1 END"
                in_part = f"pow(CASE {staying} WHEN 0 THEN 1 ELSE {staying} END, observed)"
                products["staying"].append(within)
                products["staying_own"].append(
                    in_part if plan.ends_early and order.acts(model.plan) == "throughout" else within
                )
        factors = {"observed": "CASE WHEN t = last_t THEN share ELSE 1 END" if plan.ends_early else "1e0"}
        factors |= {name: " * ".join(own) for name, own in products.items()}
        factors |= {name: f"CASE {' '.join(own)} END" if own else "NULL::DOUBLE" for name, own in cases.items()}
        return render("4_results/factors", scored=self._scored(weighing, "last_t"), factors=factors | more)

    def _of_treatment(self, stabilised: bool, chance: str | None = None) -> str:
        """A row's factor: the treatment's own, or that of a strategy which prescribes this chance."""
        if (treatment := self.cohort.plan.treatment) is None:
            return "1e0"
        targets = {"everyone": "1", "treated": "p_treated", "overlap": "p_treated * (1 - p_treated)"}
        over = "coalesce(p_numerator, 1)" if stabilised else "1"
        if chance:
            over = f"CASE WHEN {self.cohort.order.is_treated} THEN {chance} ELSE 1 - {chance} END"
        return f"coalesce({over} / p_taken, 1) * coalesce({targets[treatment.settings.target]}, 1)"

    def weights(self) -> str:
        plan = self.cohort.plan
        others = {
            f"{kind}_truncated": f"CASE WHEN ending > 0 THEN 0 WHEN {kind} >= 0 THEN {self._held(kind, kind)} END"
            for kind in ("weight", "stabilized")
        }
        others["sampling_weight"] = self._sampling_weight
        if plan.treatment:
            others |= {"treated": f"{self.cohort.order.is_treated}::INTEGER", "treatment_chance": "p_treated"}
            for name, stabilised in {"treatment_weight": False, "treatment_stabilized": True}.items():
                others[name] = f"product({self._of_treatment(stabilised)}) OVER past"
        return render(
            "4_results/weights", factors=self._factors(), along=_along, events=plan.statuses.events, others=others
        )

    def outcome_rows(self) -> str:
        plan = self.cohort.plan
        assert plan.outcome is not None
        stabilised, treatment = plan.outcome.is_stabilised, plan.treatment
        factors = self._factors(numerator="stabiliser" if stabilised else "1")
        if plan.trials:
            paths = render("4_results/trials", factors=factors, step=self._of_treatment(stabilised))
        else:
            chances: Mapping[str, str | None] = (treatment and treatment.strategies) or {"": None}
            steps = [self._of_treatment(stabilised, chance) for chance in chances.values()]
            paths = render("4_results/followers", factors=factors, along=_along, names=list(chances), steps=steps)
        names = [*plan.hidden, *([plan.compared] if plan.compared else []), *plan.about("outcome")[0].columns]
        ours = ["id", "t", "outcome", "event", "weight", "start", "stop", *["cluster"] * plan.cluster]
        columns = published(list({column(name): name for name in names}.values()), ours)
        columns |= {
            name: STRATEGY for name, sql in columns.items() if STRATEGY in plan.hidden and sql == column(STRATEGY)
        }
        origin = plan.grid.end_of("first_of_path - 1")
        columns |= {name: f"{plan.grid.end_of(t)} - {origin}" for name, t in {"start": "t - 1", "stop": "t"}.items()}
        columns |= {"cluster": "cluster"} if plan.cluster else {}
        kind = f"{'combined_' * bool(treatment)}{'stabilized' if stabilised else 'weight'}"
        return render(
            "4_results/outcome_rows",
            paths=paths,
            columns=columns,
            events=plan.statuses.events,
            truncated=self._held("whole", kind) if plan.outcome.is_truncated else "whole",
            sampling_weight=self._sampling_weight,
        )

    def _held(self, weight: str, kind: str) -> str:
        lower, upper = self.truncation[kind]
        return f"least(greatest({weight}, {literal(lower)}), {literal(upper)})"


def _along(factor: str) -> str:
    """The product over a person's rows so far, and NULL from the first NULL on."""
    return f"CASE WHEN bool_and({factor} IS NOT NULL) OVER past THEN product({factor}) OVER past END"
