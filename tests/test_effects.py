"""Comparisons against a reference that copies everybody, and their errors against its numerical derivatives."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from reference.effects import EVENTS, SITES, analysis, config_of, months
from reference.examples import results_of, study
from reference.simulated import informative_cohort

STEP, KEYS = 1e-6, ["level", "t", "event"]
DESIGNS = [
    ("at_baseline", "censoring_first", {"truncated": True}),
    ("at_baseline", "event_first", {"target": "treated"}),
    ("at_baseline", "censoring_first", {"target": "overlap"}),
    ("every_interval", "event_first", {}),
    ("strategies", "censoring_first", {}),
    ("per_protocol", "censoring_first", {"truncated": True}),
    ("per_protocol", "event_first", {"horizon": 3}),
    ("intention_to_treat", "censoring_first", {"horizon": 2}),
]


@pytest.mark.parametrize(("kind", "ties", "options"), DESIGNS, ids=lambda value: str(value))
def test_estimates_and_errors_are_the_references(kind, ties, options):
    is_trial = kind in ("per_protocol", "intention_to_treat")
    rows = months(len(kind + ties), changes=kind != "at_baseline", gaps=is_trial)
    results = results_of(config_of(rows, kind, ties, **options) | {"resources": {"batch_rows": 300}})
    own = {key: value for key, value in options.items() if key != "truncated"}
    if options.get("truncated"):
        unbounded = analysis(rows, kind, ties, **own)[0]
        own["bounds"] = np.quantile(unbounded.weight / unbounded["size"], [0.103, 0.903])
        assert_allclose(results.truncation.set_index("kind").loc["combined_stabilized"], own["bounds"])
    expanded, *estimates = analysis(rows, kind, ties, **own)
    moved = [
        analysis(rows.assign(size=rows["size"] * (1 + STEP * (rows.site == site))), kind, ties, **own)[1:]
        for site in range(SITES)
    ]

    def check(got, errors, number, of=lambda values: values):
        derivatives = [(of(each[number]) - of(estimates[number])) / STEP for each in moved]
        assert_allclose(got, of(estimates[number]), rtol=1e-7, atol=1e-10)
        assert_allclose(errors, np.sqrt(sum(each**2 for each in derivatives) * SITES / (SITES - 1)), rtol=1e-4)

    keys = {"strategies": ["id", "level", "t"]}.get(kind, ["id", *["trial"] * is_trial, "t"])
    got = results.outcome_rows.rename(columns={"strategy": "level"}).sort_values(keys)
    assert results.model_fit.query("role == 'outcome'").n_people.iloc[0] == expanded.id.nunique()
    columns = [*keys, "age", "weight"]
    assert got[keys].to_numpy().tolist() == expanded.sort_values(keys)[keys].to_numpy().tolist()
    assert_allclose(got[columns[-2:]], expanded.sort_values(keys)[columns[-2:]], rtol=1e-7)
    for event in EVENTS:
        terms = results.query(f"FROM model_coefficients WHERE model = 'outcome_{event}'")
        check(terms.estimate, terms.std_error, 0, lambda values, event=event: values[event])
    tables = {1: ("standardized", "standardized_contrasts"), 2: ("survival_by_group", "survival_contrasts")}
    for number in [1] if is_trial else [2] if kind == "every_interval" else [1, 2]:
        risks, contrasts = (results.pandas(name).set_index(KEYS) for name in tables[number])
        assert len(risks) == len(estimates[number])
        risks, contrasts = risks[risks.risk > 0], contrasts.dropna(subset="difference_std_error")
        reference = [(own, t, event) for (_, t, event), own in contrasts.reference.items()]
        check(risks.risk, risks.std_error, number, lambda values, at=risks.index: values[at])
        check(
            contrasts.risk_difference,
            contrasts.difference_std_error,
            number,
            lambda values, at=contrasts.index, other=reference: values[at] - values[other].to_numpy(),
        )


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("ties", ["censoring_first", "event_first"])
def test_outcome_rows_give_statsmodels_the_coefficients_and_the_fixed_weight_errors(ties):
    people = informative_cohort(600)
    people.loc[(people.id % 3 == 0) & (people.status == "done"), "exit"] = 3.25  # they count for a quarter of a row
    config = study(
        people, {"ties": ties}, model={"formula": "x + arm"}, treatment={"column": "arm", "formula": "x + site"}
    )
    results = results_of(config | {"outcome": {"formula": "arm + site + arm:t"}})
    rows, ours = results.outcome_rows, results.query("FROM model_coefficients WHERE model = 'outcome'")
    model = smf.glm(
        "outcome ~ 0 + C(t) + site + arm + arm:t", rows, family=sm.families.Binomial(), var_weights=rows.weight
    )
    theirs = model.fit(cov_type="cluster", cov_kwds={"groups": rows.id, "use_correction": False}, tol=1e-12)
    ours = ours.set_index("term").loc[[name.replace("C(t)", "t").replace("[T.", "[") for name in theirs.params.index]]

    assert_allclose(ours.estimate, theirs.params, atol=1e-8)
    assert_allclose(ours.std_error_fixed_weights, theirs.bse * np.sqrt(600 / 599), rtol=1e-6)
    assert (rows.stop - rows.start == 1).all() and (rows.stop == rows.t).all()

    # A row that ends early has that share of its own censoring factor.
    both = rows.merge(results.weights, on=["id", "t"], suffixes=["", "_whole"]).merge(people[["id", "exit", "status"]])
    both = both.merge(results.hazards[["id", "t", "hazard"]])
    share = (both.exit - both.t + 1).clip(upper=1)
    whole = both.stabilized * both.treatment_stabilized
    assert_allclose(both.weight, whole * (1 - both.hazard) ** (1 - share) * np.where(both.status == "done", share, 1))
    assert (share == 0.25).sum() > 10
