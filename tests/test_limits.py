"""Exact limits where nobody or everybody is censored, and the separation that has none."""

from math import inf, log

import pytest
from pytest import approx

from reference.agreement import assert_agrees
from reference.examples import codes, column, estimates, refused, run, study, tally
from reference.simulated import informative_cohort
from riskset.errors import ModelError


def cells(**counts):
    """One interval; each keyword names a cell of g and h, as in ab=(censored, uncensored)."""
    rows = [f"{g} {h} 1 lost {lost}; {g} {h} 1 done {done}" for (g, h), (lost, done) in counts.items()]
    return tally(";".join(["g h exit status n", *rows]))


def hazards_by(results, *columns):
    rows = results.pandas("risk_set").merge(results.pandas("hazards"), on=["id", "t"])
    return rows.groupby(list(columns)).hazard.mean().tolist()


@pytest.mark.parametrize("link", ["logit", "cloglog"])
def test_intervals_in_which_nobody_or_everybody_is_censored(link):
    results = run(tally("exit status n; 2 lost 1; 2 done 1; 3 lost 2"), model={"link": link})
    (fit,) = results.rows("fit")
    assert column(results, "fitted_hazard", "intervals") == [0, approx(0.25), 1]
    assert [estimates(results)[term] for term in ("t[1]", "t[3]")] == [-inf, inf]
    assert [estimates(results, "std_error")[term] for term in ("t[1]", "t[3]")] == [None, None]
    assert (fit["n_rows"], fit["n_censored"]) == (10, 3)
    assert fit["aic"] == approx(2 - 2 * log(0.25 * 0.75**3))
    assert "exact_limit" in codes(results)


def test_a_rate_stays_finite_where_everybody_is_censored():
    results = run("id exit status; a 1.5 lost; b 1.25 lost", model={"link": "exponential"})
    assert estimates(results) == approx({"t[1]": -inf, "t[2]": log(2 / 0.75)})


def test_a_reference_level_at_a_limit_gives_its_place_to_the_next():
    results = run(cells(au=(0, 3), bu=(1, 1), cu=(3, 1)), model={"formula": "g"})
    assert estimates(results) == approx({"t[1]": 0, "g[a]": -inf, "g[c]": log(3)}, abs=1e-9)


@pytest.mark.parametrize(("value", "expected"), [(1, {"x": -inf}), (0, {"x[0]": -inf, "x": None})])
def test_either_value_of_a_binary_column_takes_its_limit(value, expected):
    cohort = tally(f"x exit status n; {value} 1 done 3; {1 - value} 1 lost 1; {1 - value} 1 done 3")
    results = run(cohort, model={"formula": "x"})
    assert estimates(results) == approx({"t[1]": log(1 / 3)} | expected)
    assert column(results, "hazard", "hazards") == approx([0] * 3 + [0.25] * 4)


@pytest.mark.parametrize("empty", ["au", "av", "bu", "bv"])
def test_any_cell_of_an_interaction_takes_its_limit(empty):
    counts = {"au": (1, 1), "av": (1, 2), "bu": (1, 3), "bv": (1, 4)} | {empty: (0, 2)}
    results = run(cells(**counts), model={"formula": "g*h"})
    assert hazards_by(results, "g", "h") == approx([lost / (lost + done) for lost, done in counts.values()])
    assert results.rows("fit")[0]["n_parameters"] == 3


@pytest.mark.parametrize("formula", ["x*C(t)", "x:C(t)", "C(x)*C(t)"])
@pytest.mark.parametrize("quiet", [0, 1])
def test_a_group_within_an_interval_takes_its_limit(formula, quiet):
    cohort = tally(f"x exit status n; 0 1 lost 1; 1 1 lost 2; {1 - quiet} 2 lost 1; 0 2 done 3; 1 2 done 3")
    expected = [1 / 4, 2 / 6, 0, 1 / 4] if quiet == 0 else [1 / 5, 2 / 5, 1 / 4, 0]
    assert hazards_by(run(cohort, model={"formula": formula}), "t", "x") == approx(expected)


def test_one_limit_can_uncover_another():
    """Without level a, in which everybody is censored, nobody is censored in level v."""
    results = run(cells(av=(2, 0), bv=(0, 3), bu=(1, 3)), model={"formula": "g + h"})
    assert hazards_by(results, "g", "h") == [1, approx(0.25), 0]


def test_a_column_that_a_limit_empties_has_no_estimate():
    cohort = tally("g dose exit status n; a 0 1 lost 1; a 0 1 done 2; b 1.5 1 done 2; b 2.5 1 done 1")
    results = run(cohort, model={"formula": "g + dose"})
    assert estimates(results) == approx({"t[1]": log(1 / 2), "g[b]": -inf, "dose": None})
    assert "emptied_terms" in codes(results)


def test_everything_else_is_fitted_on_the_remaining_rows():
    cohort = informative_cohort()
    cohort.loc[(cohort.site == "B") & (cohort.status == "lost"), "status"] = "done"
    assert assert_agrees(study(cohort, model={"formula": "site + x"}, weights={"numerator": "site"})) == "agrees"


@pytest.mark.parametrize("model", [{"baseline": "t"}, {"penalty": "firth"}, {"link": "exponential"}])
def test_without_censoring_every_hazard_is_zero_whatever_the_model(model):
    cohort = "id exit status x y; a 2 done 1.5 3; b 1 died 2.5 5; c 2 done 0.5 1"
    results = run(cohort, model={"formula": "x + y"} | model, weights={})
    assert column(results, "hazard", "hazards") == [0] * 5
    assert column(results, "weight", "weights") == column(results, "stabilized", "weights") == [1] * 5
    assert "no_censoring" in codes(results)


@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
@pytest.mark.parametrize("tied", [0, 1], ids=["complete", "quasi"])
def test_separation_is_refused_in_any_unit(scale, tied):
    cohort = tally(f"dose exit status n; 1 1 done 2; 2 1 done 1; 3 1 done {tied}; 3 1 lost 1; 5 1 lost 2")
    refused(ModelError, study(cohort.assign(dose=cohort.dose * scale), model={"formula": "dose"}), "dose", "firth")


def test_separation_by_two_columns_together_names_both_and_no_other():
    cohort = informative_cohort().assign(exit=1, first=lambda c: c.id % 17, second=lambda c: c.id % 13)
    cohort["status"] = cohort.status.where(cohort["first"] == cohort.second, "done")
    cohort.loc[cohort["first"] > cohort.second, "status"] = "lost"
    message = refused(ModelError, study(cohort, model={"formula": "first + second + site"}), "first", "second")
    assert "site" not in message


def test_a_steep_but_finite_slope_is_fitted():
    rows = [f"{dose} 1 {'lost' if dose > 0 else 'done'} 1" for dose in range(-30, 31) if dose]
    cohort = tally(";".join(["dose exit status n", *rows, "-0.001 1 lost 1; 0.001 1 done 1"]))
    assert assert_agrees(study(cohort, model={"formula": "dose"})) == "agrees"


@pytest.mark.parametrize("penalty", ["none", "firth"])
@pytest.mark.parametrize(
    ("formula", "named"), [("x + arm + mixed", "mixed"), ("x + steady", "steady"), ("site + region", "region")]
)
def test_terms_that_cannot_be_told_apart_are_named(formula, named, penalty):
    cohort = informative_cohort().assign(mixed=lambda c: 1e6 * c.x - c.arm, steady=7, region=lambda c: c.site == "A")
    refused(ModelError, study(cohort, model={"formula": formula, "penalty": penalty}), named)


@pytest.mark.parametrize("level", ["a", "z"], ids=["reference", "other"])
def test_a_level_with_a_censoring_but_no_time_observed_has_no_finite_rate(level):
    cohort = tally(f"g exit status n; {level} 0 lost 1; b 0.5 lost 1; b 2 done 2; c 0.5 lost 2; c 2 done 2")
    refused(ModelError, study(cohort, model={"formula": "g", "link": "exponential"}), "g[")
