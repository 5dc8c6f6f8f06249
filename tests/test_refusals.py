"""What stops a run, with which exit status, and what the message names."""

import numpy as np
import pytest

import riskset
from reference.examples import FIVE_PEOPLE, column, dated, refused, run, study, table
from riskset.errors import ConfigError, DataError, ModelError

COHORT = "id left_on outcome x site; a 1 lost 1 A; b 2 lost 2 B; c 2 done 3 A; d 2 done 1 B"
COLUMNS = {"exit": "left_on", "status": "outcome"}


@pytest.mark.parametrize(
    "expression",
    [
        "lead(x) OVER past",
        "lag(x, -1) OVER past",
        "lag(x, 0 - 1) OVER past",
        "lag(x, -t) OVER past",
        "lag(x, 1, left_on) OVER past",
        "lag(x ORDER BY t DESC) OVER past",
        "cume_dist() OVER past",
        "percent_rank() OVER past",
        "ntile(2) OVER past",
        "max(t)",
        "max(t) OVER ()",
        "max(t) OVER (PARTITION BY id)",
        "max(t) OVER (past ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)",
        "sum(x) FILTER (WHERE outcome = 'lost') OVER past",
        "first(x ORDER BY left_on) OVER past",
        "(SELECT max(x))",
        "x IN (SELECT 1)",
        "left_on - t",
        '"LEFT_ON"',
        "outcome.upper()",
        "list_transform([1], lambda v: v + left_on)[1]",
        "COLUMNS('left.*')",
        "#2",
        "censored",
        "last_t",
        "x FROM followup",
        "x; SELECT 1",
    ],
)
def test_a_history_that_could_see_the_future_is_refused(expression):
    refused(ConfigError, study(COHORT, COLUMNS, history={"peek": expression}), "peek")


@pytest.mark.parametrize(
    "sections",
    [
        {"model": {"formula": "left_on"}},
        {"model": {"formula": "I(x * LEFT_ON)"}},
        {"model": {"eligible": "left_on = t"}},
        {"weights": {"numerator": "log(left_on)"}},
        {"weights": {"by": "left_on"}},
        {"causes": {"lost": {"censored": ["lost"]}, "late": {"rule": "left_on > 1"}}},
    ],
    ids=str,
)
def test_nothing_else_may_read_the_exit_either(sections):
    assert "left_on" in refused(ConfigError, study(COHORT, COLUMNS, **sections)).lower()


def test_columns_that_an_exit_expression_reads_are_hidden_too():
    refused(ConfigError, study(COHORT, COLUMNS | {"exit": "least(left_on, x)"}, model={"formula": "x"}), "x")


def test_windows_that_look_back_are_allowed():
    history = {
        "itself": "lag(t, 0) OVER past",
        "odd": "count(*) FILTER (WHERE t % 2 = 1) OVER past",
        "latest": "last_value(CASE WHEN t = 2 THEN 7 END IGNORE NULLS) OVER past",
        "worded": "length('lead(left_on) OVER ()')",
    }
    results = run("id left_on outcome; a 3 lost", COLUMNS, history=history)
    assert [column(results, name, "risk_set") for name in history] == [[1, 2, 3], [1, 1, 2], [None, 7, 7], [21] * 3]


@pytest.mark.parametrize(
    ("sections", "mentioned"),
    [
        ({"model": {"formla": "x"}}, "formula"),
        ({"model": {"formula": "sight"}}, "sight"),
        ({"model": {"formula": "x +"}}, "formula"),
        ({"model": {"formula": "log(site)"}}, "site"),
        ({"model": {"formula": "__import__('os')"}}, "formula"),
        ({"model": {"formula": "rcs(x, [2, 1, 1])"}}, "knots"),
        ({"model": {"baseline": "x"}}, "baseline"),
        ({"model": {"penalty": "firth", "link": "cloglog"}}, "firth"),
        ({"history": {"scaled": "log(x)"}}, "ln"),
        ({"history": {"early": "later", "later": "x"}}, "later"),
        ({"history": {"t": "x"}}, "history"),
        ({"intervals": {"width": 2, "horizon": 3}}, "multiple"),
        ({"intervals": {"width": "1 month"}}, "unit"),
        ({"causes": {"one": {"censored": ["moved"]}}}, "followup.censored"),
    ],
    ids=str,
)
def test_a_wrong_config_is_named(sections, mentioned):
    refused(ConfigError, study(COHORT, COLUMNS, **sections), mentioned)


def test_a_status_cannot_mean_two_things():
    refused(ConfigError, study(FIVE_PEOPLE, {"event": ["LOST"]}), "lost")


@pytest.mark.parametrize(
    ("rows", "mentions"),
    [
        ("p17 0 2 done 1; p17 1 3 lost 1", ["p17", "overlap"]),
        ("p17 0 2 done 1; p17 0 2 done 1", ["p17"]),
        ("p17 0 9 done 1; p17 1 2 done 1; p17 3 4 done 1", ["p17"]),
        ("p17 2 1 lost 1", ["p17"]),
        ("p17 0 NA lost 1", ["exit"]),
        ("p17 NA 1 lost 1", ["entry"]),
        ("p17 0 inf lost 1", ["exit"]),
        ("NA 0 1 lost 1", ["id"]),
        ("p17 0 1 moved 1; p18 0 1 moved 1", ["moved", "2"]),
        ("p17 0 1 NA 1", ["status"]),
        ("p17 0 1 lost NA", ["dose", "p17"]),
        ("p17 0 1 lost 0", ["dose", "p17"]),
        ("p17 0 1 lost -1", ["dose", "p17"]),
        ("p17 0 1 lost inf", ["dose", "p17"]),
    ],
    ids=str,
)
def test_data_that_break_a_rule_are_named(rows, mentions):
    cohort = f"id entry exit status dose; a 0 1 lost 2; b 0 1 done 3; c 0 1 done 1; {rows}"
    refused(DataError, study(cohort, model={"formula": "log(dose)"}), *mentions)


def test_missing_drop_does_not_hide_a_value_that_is_not_finite():
    cohort = "id exit status dose; a 1 lost 2; b 1 done 3; c 1 done 1; p17 1 done 0"
    refused(DataError, study(cohort, model={"formula": "log(dose)", "missing": "drop"}), "dose", "p17")


def test_all_the_problems_found_are_listed_at_once():
    cohort = "id entry exit status; p17 2 1 lost; p18 0 NA done; p19 0 1 moved"
    refused(DataError, study(cohort), "p17", "p18", "moved")


def test_two_values_for_one_measurement():
    labs = dated("id day sodium; p17 0 140; p17 0 141")
    refused(DataError, study("id exit status; p17 1 lost", measurements=[labs]), "p17", "sodium")


@pytest.mark.parametrize("key", ["cluster", "sampling_weight"])
@pytest.mark.parametrize("second", ["2", "NA"])
def test_what_belongs_to_a_person_is_the_same_on_all_their_rows(key, second):
    cohort = f"id period status own; p17 1 done 1; p17 2 lost {second}; b 1 lost 3"
    refused(DataError, study(cohort, {key: "own"}), "p17")


def test_a_negative_sampling_weight():
    refused(DataError, study("id exit status w; p17 1 lost -1; b 1 done 1", {"sampling_weight": "w"}), "p17")


def test_a_person_period_number_is_whole():
    refused(DataError, study("id period status; p17 1.5 lost"), "p17")


def test_a_cohort_in_which_nobody_is_at_risk():
    refused(DataError, study("id entry exit status; a 0.2 0.8 lost"), "risk")


def test_a_width_in_the_wrong_unit_is_refused_before_it_is_expanded():
    refused((ConfigError, DataError), study("id exit status; a 1e12 lost"), "width")


def test_an_id_used_as_a_category_is_refused_before_it_is_fitted():
    cohort = table(FIVE_PEOPLE).sample(50_000, replace=True, random_state=0).assign(id=np.arange(50_000))
    refused(
        (ConfigError, DataError, ModelError),
        study(cohort.assign(chart=cohort.id), model={"formula": "C(chart)"}),
        "chart",
    )


def test_a_refused_run_leaves_the_earlier_results(tmp_path):
    output = tmp_path / "results.duckdb"
    before = riskset.run(study(FIVE_PEOPLE), output=output).rows("coefficients")
    separated = study("id exit status x; a 1 lost 5; b 1 done 2; c 1 done 3", model={"formula": "x"})
    refused(ModelError, separated | {"output": output})
    assert riskset.open(output).rows("coefficients") == before
