"""Whatever the config, the formula or the history, a run gives results or an error that a user can mend."""

import copy
from datetime import date

from hypothesis import given
from hypothesis import strategies as st

import riskset
from reference.examples import column, dated, examples, study, table
from reference.simulated import informative_cohort
from riskset.errors import ConfigError, DataError, ModelError

COHORT = informative_cohort(people=40).assign(entry=0)
WHOLE = study(
    COHORT,
    {"ties": "censoring_first", "censored_exit": "when_lost", "bridge": 1, "cluster": "site"},
    intervals={"width": 1, "horizon": 4},
    measurements=[dated("id day lab; 0 0 1.5; 1 2 2.5", columns=["lab"])],
    records={"stays": dated("id day cost; 0 0 3", window=2, aggregate="sum", column="cost", where="cost > 0")},
    history={"total": "sum(x) OVER past"},
    model={"formula": "x", "baseline": "t", "link": "logit", "missing": "drop", "eligible": "true"},
    weights={"numerator": "1", "by": "arm", "balance": ["x"], "truncate": {"bounds": [0.1, 10]}},
    diagnostics={"groups": ["site"]},
    as_of=9,
)
MILD_VALUES = [None, 1, 2]  # Many keys accept these, so that some runs go to the end.
ODD_VALUES = [
    *(None, True, 0, -1, 2, 0.5, 1e-300, 1e300, 10**30, float("nan"), float("inf"), date(2020, 1, 1)),
    *("", " ", "x", "t", "id", "site", "exit", "status", "lab", "1 month", "'", '"', "\0", "{{ x }}", "é", "x --"),
    *([], [[]], [None], ["x", "x"], [0, 1], {}, {"x": 1}, {1: 2}),
]


def places(node, path=()):
    """The keys of every setting. Sources are left alone, so that no drawn text is ever opened as a file."""
    for key, child in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        if key != "source":
            yield (*path, key)
            yield from places(child, (*path, key))


def outcome(config):
    try:
        results = riskset.run(config)
    except (ConfigError, DataError, ModelError) as error:
        assert str(error).strip()
        return None
    assert results.pandas("hazards").hazard.dropna().between(0, 1).all()
    return results


def verdicts_of(check):
    """Whether its examples were accepted. A property that saw only refusals has shown nothing."""
    verdicts = set()
    check(verdicts)
    return verdicts


def test_any_value_at_any_key():
    @examples(30)
    @given(st.sampled_from(list(places(WHOLE))), st.sampled_from(MILD_VALUES) | st.sampled_from(ODD_VALUES))
    def check(verdicts, place, value):
        section = config = copy.deepcopy(WHOLE)
        for key in place[:-1]:
            section = section[key]
        section[place[-1]] = value
        verdicts.add(outcome(config) is not None)

    assert outcome(WHOLE) is not None
    assert verdicts_of(check) == {True, False}


def nested(leaves, shapes):
    def grow(inner):
        return st.builds(str.format, st.sampled_from(shapes), inner, inner)

    return st.recursive(st.sampled_from(leaves), grow, max_leaves=5)


FORMULA_LEAVES = ["x", "arm", "site", "t", "1", "0", "2", "`x`", "C(t)", "exit", "", "1e999", "'A'", "[0, 1, 2]"]
FORMULA_SHAPES = [
    *("{} + {}", "{} - {}", "{}:{}", "{}*{}", "({})**{}", "({}) / {}", "{} ~ {}", "{} {}", "({}", "`{}"),
    *("C({})", "C({}, ref={})", "I({})", "I({}**{})", "log({})", "sqrt({})", "rcs({}, 3)", "rcs({}, {})"),
]


def test_any_formula():
    @examples(30)
    @given(nested(FORMULA_LEAVES, FORMULA_SHAPES) | st.text(max_size=12), st.sampled_from(["formula", "baseline"]))
    def check(verdicts, formula, key):
        verdicts.add(outcome(study(COHORT, model={key: formula})) is not None)

    assert verdicts_of(check) == {True, False}


def test_formulas_that_would_take_for_ever_are_refused():
    for formula in ("(" * 5000 + "x" + ")" * 5000, "*".join(f"I(x + {k})" for k in range(40)), "rcs(x, 100000000)"):
        assert outcome(study(COHORT, model={"formula": formula})) is None


HISTORY_LEAVES = ["lab", "t", "1", "-1", "NULL", "'a'", "interval_start", "lab_age", "exit", "status", "*", "lab"]
HISTORY_SHAPES = [
    *("{} + {}", "{} // {}", "coalesce({}, {})", "CASE WHEN {} > 1 THEN {} END", "[{}, {}]", "({})::INTEGER"),
    *("sum({}) OVER past", "lag({}, {}) OVER past", "last_value({}) OVER past", "arg_max({}, {}) OVER past"),
    *("lead({}) OVER past", "max({}) OVER ()", "max({})", "first({} ORDER BY {} DESC) OVER past", "(SELECT {})"),
    *("{} -- {}", "{}, {}", "{}) + ({}"),
]


def test_any_history_is_refused_or_blind_to_the_future():
    """Two people are alike through the start of interval 2, and in nothing after it."""
    labs = dated(table("id day lab; a 0 3; a 1 2; a 1.5 7; b 0 3; b 1 2; b 2 -5; b 3 9"))

    @examples(30)
    @given(nested(HISTORY_LEAVES, HISTORY_SHAPES))
    def check(verdicts, expression):
        results = outcome(
            study("id exit status; a 2 lost; b 4 done", measurements=[labs], history={"found": expression})
        )
        verdicts.add(results is not None)
        if results:
            one, other = (column(results, "found", "risk_set", id=who)[:2] for who in "ab")
            assert repr(one) == repr(other)

    assert verdicts_of(check) == {True, False}
