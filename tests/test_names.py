"""Users' names and SQL never meet ours, and an expression reads and repeats only as it seems to."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import riskset
from reference.agreement import KEYS, assert_same_results
from reference.examples import column, dated, estimates, examples, refused, results_of, run, study, table
from reference.simulated import informative_cohort
from reference.studies import config_of, plans
from riskset.config.quoting import identifier
from riskset.errors import ConfigError

SCRIPTS = "\n".join(path.read_text(encoding="utf-8") for path in (Path(__file__).parents[1] / "sql").rglob("*.sql"))
CODE = re.sub(r"--.*|\{#.*?#\}", "", SCRIPTS).lower()
# With the names that DuckDB and the Python side give to columns.
OTHERS = {"rowid", "filename", "file_row_number", "value", "value_0", "odds_0", "e_0", "last_t_1", "rule_2", "x_age"}
WORDS = sorted({*re.findall(r"[a-z_]\w*", CODE), *OTHERS} - {"t"})
# The names that we give to columns are the likeliest to meet a user's.
ALIASES = sorted({*re.findall(r"\bas ([a-z_]\w*)", CODE), *OTHERS} - {"t"})
SOUND = {
    "rich": False,
    "people": 60,
    "formula": "rcs(age, 3) + lab + stays + derived",
    "history": "avg(lab) OVER past",
    "aggregate": "sum",
    "baseline": "1",
    "link": "logit",
    "numerator": "sex",
    "ties": "event_first",
    "holes": False,
    "answered": True,
}


def sections_of(config):
    return [config["followup"], *config["measurements"], *config["records"].values()]


@examples(1)
@given(plans(**SOUND, resources=()))
def test_unused_columns_of_any_name_change_nothing(plan):
    config = config_of(plan)
    expected = riskset.run(config)
    for section in sections_of(config):
        rows = section["source"]
        unused = [word for word in [*WORDS, "t"] if word not in rows]
        noise = np.random.default_rng(0).integers(3, size=(len(rows), len(unused)))
        section["source"] = pd.concat([pd.DataFrame(noise, columns=unused), rows], axis=1)
    assert_same_results(riskset.run(config | {"resources": {"parts": 2}}), expected)


def renamed(config, names):
    """The same study with other names for its columns, its record and its history entry."""

    def within(text, quote):
        return re.sub(r"\b[a-z]+\b(?!['(])", lambda word: quoted(word[0], quote), text)

    def quoted(word, quote):
        return f"{quote}{names[word]}{quote}" if word in names else word

    def walk(key, value):
        if isinstance(value, pd.DataFrame):
            return value.rename(columns=names)
        if isinstance(value, list):
            return [walk(key, own) for own in value]
        if isinstance(value, dict):
            is_named = key in ("history", "records")
            return {names[k] if is_named else k: walk(key if key == "history" else k, own) for k, own in value.items()}
        if key in ("formula", "numerator", "history", "rule", "eligible", "where"):
            return within(value, "`" if key in ("formula", "numerator") else '"')
        return names.get(value, value) if isinstance(value, str) and key not in ("aggregate", "link") else value

    return walk(None, config)


COLUMNS = ["id", "entry", "exit", "period", "visit", "origin", "status", "age", "sex", "family", "sampled", "due"]
COLUMNS += ["lab", "day", "cost", "stays", "derived"]


@examples(2)
@given(plans(**SOUND), st.integers(0, 2**32))
def test_renaming_the_columns_changes_nothing(plan, seed):
    words = np.random.default_rng(seed).choice(WORDS if seed % 4 == 0 else ALIASES, len(COLUMNS), replace=False)
    config = config_of(plan)
    expected, found = (
        results_of(config),
        results_of(renamed(config, dict(zip(COLUMNS, map(str, words), strict=True)))),
    )
    for name in ("model_hazards", "model_fit", "weights", "survival_by_group", "exclusions"):
        one, other = (
            results.pandas(name).drop(columns="formula", errors="ignore").sort_values(KEYS[name], ignore_index=True)
            for results in (found, expected)
        )
        pd.testing.assert_frame_equal(one, other, rtol=1e-9, obj=f"{name} with {words}")


@pytest.mark.parametrize(("kind", "parts"), [("followup", 1), ("measurements", 2), ("history", 1)])
def test_a_covariate_of_any_name_keeps_its_values(kind, parts):
    words = WORDS if kind == "measurements" else ALIASES
    cohort = table("who~ exit~ status~ base~; a 2 lost 0; b 1 done 1")
    values = pd.DataFrame({word: [k, k + 1] for k, word in enumerate(words)})
    keys = {"id": "who~", "exit": "exit~", "status": "status~"}
    sections = {
        "followup": {"model": {"eligible": f"len([{', '.join(map(identifier, words))}]) > 0"}},
        "measurements": {
            "measurements": [dated(values.assign(**{"who~": ["a", "b"], "day~": 0}), id="who~", time="day~")]
        },
        "history": {"history": {word: f'"base~" + {k}' for k, word in enumerate(words)}},
    }[kind]
    cohort = pd.concat([cohort, values], axis=1) if kind == "followup" else cohort
    config = study(table("id; a"), keys | {"source": cohort}, resources={"parts": parts}, **sections)
    rows = riskset.run(config).pandas("risk_set").sort_values(["id", "t"])
    shown = [word + "_value" * (word in ("id", "censored")) for word in words]
    assert rows[shown].to_numpy().tolist() == values.loc[[0, 0, 1]].to_numpy().tolist()
    assert rows[["id", "t", "censored"]].to_numpy().tolist() == [["a", 1, 0], ["a", 2, 1], ["b", 1, 0]]


@pytest.mark.parametrize("name", ["t", "T"])
@pytest.mark.parametrize(
    "sections",
    [{"model": {"formula": "x:t"}}, {"history": {"late": "t.sqrt()"}}, {"weights": {"numerator": "x:C(t)"}}],
    ids=str,
)
def test_t_beside_a_column_of_that_name_stops_and_asks(name, sections):
    refused(ConfigError, study(informative_cohort().assign(**{name: 7}), **sections), "t_means", f"'{name}'")


def test_t_means_the_interval_when_told_or_when_the_column_is_the_time():
    cohort, model = informative_cohort(), {"formula": "x:t", "baseline": "t"}
    expected = estimates(run(cohort, model=model))
    assert estimates(run(cohort.assign(t=7), model=model, t_means="interval")) == pytest.approx(expected)
    assert estimates(run(cohort.rename(columns={"exit": "t"}), {"exit": "t"}, model=model)) == pytest.approx(expected)


BORN = table("id exit status born x; a 3 lost 1950-01-01 4; b 1 done 1960-01-01 9", dates=["born"])


def test_an_expression_reads_its_columns_however_it_is_spelled():
    history = {
        "root": "t.sqrt()",
        "chained": "x.sqrt().round(1) + (t).abs()",
        "applied": "list_transform([1], lambda v: v + t)[1]",
        "shadowed": "list_transform([5], lambda x: x)[1] + x",
        "comprehended": "[exit * t FOR exit IN [2]][1]",
        "macro": "nullif(t, 2)",
        "field": "{'x': t}.x",
        "named": "struct_pack(exit := t).exit",
        "years": "year(age(DATE '2000-01-01', born))",
        "worded": "length('é') + x -- exit",
        "quoted": '"current_date"',
    }
    results = run(BORN.assign(current_date=1), history=history)
    assert {name: column(results, name, "risk_set", id="a") for name in history} == {
        "root": pytest.approx([1, 2**0.5, 3**0.5]),
        "chained": [3, 4, 5],
        "applied": [2, 3, 4],
        "shadowed": [9, 9, 9],
        "comprehended": [2, 4, 6],
        "macro": [1, None, 3],
        "field": [1, 2, 3],
        "named": [1, 2, 3],
        "years": [50, 50, 50],
        "worded": [5, 5, 5],
        "quoted": [1, 1, 1],
    }


UNREPEATABLE = [
    "year(age(born))",
    "year(born.age())",
    "year(ago(INTERVAL 1 DAY))",
    "year(current_date)",
    "year(today())",
    "year(now())",
    "year(localtimestamp)",
    "year(current_localtimestamp())",
    "list_transform([1], lambda v: random())[1]",
    "x.setseed()",
    "length(uuid()::VARCHAR)",
]


def test_a_history_that_differs_from_run_to_run_is_refused():
    history = {f"h{k:02}": sql for k, sql in enumerate(UNREPEATABLE)}
    refused(ConfigError, study(BORN, history=history), *(f"history.{name}:" for name in history))


@pytest.mark.parametrize("sql", ["year(age(born))", "year(current_date)", "random()"])
@pytest.mark.parametrize("place", ["where", "exit", "records", "covariates", "eligible"])
def test_nor_may_any_other_expression(place, sql):
    other = {"source": BORN, "id": "id", "where": f"{sql} >= 0"}
    config = {
        "where": study(BORN, {"where": f"{sql} >= 0"}),
        "exit": study(BORN, {"exit": f"least(exit, {sql})"}),
        "records": study(BORN, records={"seen": other | {"time": "x"}}),
        "covariates": study(BORN, covariates=[other]),
        "eligible": study(BORN, model={"eligible": f"{sql} >= 0"}),
    }[place]
    refused(ConfigError, config, place, "run to run")


@pytest.mark.parametrize(
    "spellings",
    [
        ["exit.sqrt()", "x.max()", "geomean(x)", "[v + exit FOR v IN [1]][1]", "carried.exit", "stop", "x_exit"],
        ["x.lead()"],
        ["horizon()"],
    ],
    ids=str,
)
def test_neither_the_future_nor_our_own_names_can_be_reached_by_another_spelling(spellings):
    history = {f"h{k}": sql for k, sql in enumerate(spellings)}
    refused(ConfigError, study(BORN, history=history), *(f"history.{name}:" for name in history))
