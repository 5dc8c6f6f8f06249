"""How tables meet: covariates, ids, start-stop rows, clocks, and values that are spelled in several ways."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest

from reference.agreement import assert_same_results
from reference.examples import (
    FIVE_PEOPLE,
    column,
    dated,
    estimates,
    paths,
    refused,
    results_of,
    run,
    study,
    table,
    tally,
)
from reference.simulated import informative_cohort
from riskset.errors import ConfigError, DataError


def joined(source, **keys):
    return {"source": table(source) if isinstance(source, str) else source, "id": "id", **keys}


def test_covariates_count_as_the_follow_ups_own_columns():
    cohort = informative_cohort().assign(family=lambda c: c.id // 3, start=lambda c: c.id % 2 / 10)
    cohort["exit"] += cohort.start
    keys = {"cluster": "family", "origin": "start", "exit": "least(exit, 99)"}
    sections = {"model": {"formula": "x + site"}, "weights": {"by": "arm"}}
    others = cohort.assign(id=cohort.id + 1000, x=99)
    covariates = [
        joined(pd.concat([others, cohort])[["id", "x", "family", "start"]][::-1]),
        joined(cohort[["id", "site", "arm", "status", "exit"]].rename(columns={"id": "subject"}), id="SUBJECT"),
    ]
    apart = run(cohort[["id"]], keys, covariates=covariates, resources={"parts": 2}, **sections)
    assert_same_results(apart, run(cohort, keys, **sections))


def test_someone_missing_from_the_covariates_has_missing_values():
    covariates = [joined("id x; a 1; b 2; c 0; d 3")]
    refused(DataError, study(FIVE_PEOPLE, covariates=covariates, model={"formula": "x"}), "x is missing", "id e")
    results = run(FIVE_PEOPLE, covariates=covariates, history={"seen": "x"})
    assert column(results, "seen", "risk_set", t=1) == [1, 2, 0, 3, None]


@pytest.mark.parametrize(
    ("source", "mentions"),
    [
        ("id x; a 1; a 1; b 2", ["duplicate", "id a"]),
        ("id x; a 1; NA 2", ["no id"]),
        ("id x; y 1; z 2", ["anybody"]),
        ("id x; A 1; b 2", ["spelling", "'A'"]),
        ("id x exit; a 1 1; b 1 9", ["'exit'", "id b", "columns"]),
    ],
)
def test_covariates_that_cannot_be_joined_are_named(source, mentions):
    refused(DataError, study(FIVE_PEOPLE, covariates=[joined(source)], history={"seen": "x"}), "covariates", *mentions)


def test_a_column_in_both_tables_must_agree_unless_it_is_left_out():
    covariates = [joined("id x exit; a 1 1.0; b 2 2.0"), joined("id y exit x; b 3 9 9", columns=["y"])]
    results = run(FIVE_PEOPLE, covariates=covariates, history={"seen": "x + y"})
    assert column(results, "seen", "risk_set", id="b") == [5, 5]


def test_a_misspelt_covariate_column_is_named():
    refused(ConfigError, study(FIVE_PEOPLE, covariates=[joined("id age; a 1", columns=["aeg"])]), "aeg", "age")


@pytest.mark.parametrize("parts", [1, 2])
def test_without_an_id_a_person_is_their_rows_number(parts):
    results = run("exit status row; 2 lost 7; 1 done 7; 1 lost 7", {"id": None}, resources={"parts": parts})
    assert paths(results) == {1: "1 2*", 2: "1", 3: "1*"}


def test_other_tables_cannot_be_joined_to_row_numbers():
    labs = [dated("id day x; 1 0 5")]
    refused(ConfigError, study("exit status; 2 lost", {"id": None}, measurements=labs), "followup.id")


def test_surv_rows_work_as_they_are():
    rows = "id entry exit status; dies 0 1 0; dies 1 3 1; leaves 1 2 0; leaves 0 1 0; gap 0 1 0; gap 2 3 1; once 0 2 0"
    results = run(rows, {"censored": [0], "event": [1], "other": []})
    assert paths(results) == {"dies": "1 2 3", "leaves": "1 2*", "gap": "1*", "once": "1 2*"}
    assert paths(run(rows, {"censored": [0], "event": [1], "other": [2]}))["dies"] == "1*"


def test_a_time_of_day_counts_from_its_date_where_follow_up_has_only_dates():
    cohort = table("id origin exit status; a 2020-01-01 2020-01-04 lost", dates=["origin", "exit"])
    moments = [datetime(2020, 1, day, hour) for day, hour in [(1, 17), (1, 9), (3, 8)]]
    labs = pd.DataFrame({"id": "a", "day": moments, "x": [2, 1, 3]})
    sections = {"measurements": [dated(labs)], "records": {"drawn": dated(labs, window=1)}}
    results = run(cohort, **sections)
    assert [column(results, name, "risk_set") for name in ("x", "drawn")] == [[2, 2, 3], [2, 0, 1]]
    at_noon = run(cohort.assign(origin=datetime(2020, 1, 1, 12), exit=date(2020, 1, 4)), **sections)
    assert column(at_noon, "x", "risk_set") == [1, 2, 3]


@pytest.mark.parametrize(("ours", "theirs"), [("007", "7"), (7, "007"), ("007", 7), ("ab1", "AB1")])
def test_an_id_that_would_match_but_for_its_spelling_is_not_a_missing_record(ours, theirs):
    cohort = pd.DataFrame({"id": [ours, type(ours)(12)], "exit": 1, "status": "lost"})
    other = dated(pd.DataFrame({"id": [theirs, type(theirs)(12)], "day": 0, "x": 1}))
    config = study(cohort, measurements=[other], records={"stays": other})
    refused(DataError, config, "measurements[0]", "records.stays", "spelling", f"'{theirs}'", f"'{ours}'")


def test_records_of_other_people_raise_no_alarm():
    stays = pd.DataFrame({"id": ["a", *(f"other {k}" for k in range(99))], "day": 0})
    results = run(FIVE_PEOPLE, records={"stays": dated(stays)}, fail_on="warning")
    assert column(results, "stays", "risk_set", t=1) == [1, 0, 0, 0, 0]
    refused(DataError, study(FIVE_PEOPLE, records={"stays": dated(stays[1:])}), "records.stays", "anybody")


SEXES = tally(
    """sex exit status n; male 1 lost 2; male 1 done 2; Male 1 lost 1; Male 1 done 1
    female 1 lost 1; female 1 done 2; female 0.5 died 1"""
)
USES = {
    "formula": {"model": {"formula": "sex"}},
    "by": {"weights": {"by": "sex"}},
    "history": {"history": {"man": "sex = 'male'"}},
    "in a formula": {"model": {"formula": "I(sex == 'male')"}},
    "eligible": {"model": {"eligible": "sex IN ('male', 'female') OR t > 0"}},
    "other spelling": {"history": {"woman": "sex <> 'FEMALE'"}},
}


@pytest.mark.parametrize("use", USES)
def test_levels_that_differ_only_in_case_stop_the_run(use):
    refused(DataError, study(SEXES, **USES[use]), "sex", "similar_levels", "merge", "keep")


@pytest.mark.parametrize(
    ("choice", "levels", "men"), [("merge", ["female", "male"], 6), ("keep", ["Male", "female", "male"], 4)]
)
def test_they_are_merged_or_kept_everywhere(choice, levels, men):
    sections = USES["formula"] | USES["by"] | USES["history"]
    results = run(SEXES, similar_levels=choice, resources={"parts": 2}, **sections)
    assert list(estimates(results))[1:] == [f"sex[{level}]" for level in levels[1:]]
    assert sorted(column(results, "level", "survival_by_group")) == levels
    assert sum(column(results, "man", "risk_set")) == men


def test_measured_levels_are_merged_too():
    labs = [dated("id day state; a 0 ill; b 0 Ill; c 0 ill; d 0 well; e 0 well")]
    refused(DataError, study(FIVE_PEOPLE, measurements=labs, history={"ill": "state = 'ill'"}), "similar_levels")
    results = run(FIVE_PEOPLE, measurements=labs, similar_levels="merge")
    assert column(results, "state", "risk_set", t=1) == ["ill"] * 3 + ["well"] * 2


@pytest.mark.parametrize(
    ("kind", "parts"), [("frame", 1), ("labels", 2), ("covariates", 2), ("measurements", 2), ("merged", 1)]
)
def test_categories_and_labelled_values_keep_their_order(kind, parts, tmp_path):
    order, cohort = ["low", "medium", "high"], informative_cohort()
    grades = cohort[["id"]].assign(grade=pd.Categorical.from_codes(cohort.id % 3, order))
    sections = {"model": {"formula": "grade"}, "weights": {"by": "grade"}, "resources": {"parts": parts}}
    if kind == "merged":
        grades["grade"] = grades.grade.cat.add_categories("LOW").where(grades.id != 0, "LOW")
        sections["similar_levels"] = "merge"
    sections |= {"covariates": [joined(grades)]} if kind == "covariates" else {}
    sections |= {"measurements": [dated(grades.assign(day=0))]} if kind == "measurements" else {}
    config = study(cohort if kind in sections else cohort.merge(grades), **sections)
    if kind == "labels":
        config["followup"]["source"].to_stata(tmp_path / "cohort.dta", write_index=False)
        config["followup"]["source"] = tmp_path / "cohort.dta"
    results = results_of(config)
    assert list(estimates(results))[-2:] == ["grade[medium]", "grade[high]"]
    assert set(column(results, "reference", "survival_contrasts")) == {"low"}


def test_a_labelled_value_compares_by_its_code_or_its_label(tmp_path):
    cohort = table(FIVE_PEOPLE).assign(grade=np.array([1, 2, 3, 3, 1], np.int32))
    cohort.to_stata(tmp_path / "a.dta", write_index=False, value_labels={"grade": {1: "low", 2: "medium", 3: "high"}})
    for sql in ("grade >= 2", "grade <> 'low'"):
        results = run(cohort, {"source": tmp_path / "a.dta"}, history={"raised": sql})
        assert column(results, "raised", "risk_set", t=1) == [False, True, True, True, False]


@pytest.mark.parametrize("place", ["followup", "covariates", "measurements"])
def test_codes_that_are_compared_with_text_stay_text(place, tmp_path):
    (tmp_path / "a.csv").write_text("id,exit,status,day,code\na,1,lost,0,250.0\nb,1,done,0,250.00\nc,1,done,0,250\n")
    source, cohort = {"source": tmp_path / "a.csv"}, table("id exit status; a 1 lost; b 1 done; c 1 done")
    sections = {"covariates": [joined(**source, columns=["code"])], "measurements": [dated(**source, columns=["code"])]}
    config = study(cohort, source) if place == "followup" else study(cohort, **{place: sections[place]})
    results = results_of(config | {"history": {"exact": "code = '250.00'"}})
    assert column(results, "exact", "risk_set") == [False, True, False]


def test_the_blank_base_rows_of_a_redcap_export_are_skipped(tmp_path):
    (tmp_path / "export.csv").write_text(
        "id,redcap_repeat_instrument,exit,status,day,score\na,,2,lost,,\na,visit,,,0,5\na,visit,,,1,6\nb,,1,done,,\n"
    )
    source = tmp_path / "export.csv"
    followup = {"source": source, "where": "redcap_repeat_instrument IS NULL"}
    config = study(FIVE_PEOPLE, followup, measurements=[dated(source, columns=["score"])])
    assert column(results_of(config), "score", "risk_set") == [5, 6, None]
    source.write_text(source.read_text() + "b,visit,,,,7\n")
    refused(DataError, config, "measurements", "no time")


def test_serial_dates_beside_dates_are_named():
    cohort = table("id origin exit status; a 2020-01-01 43900 lost", dates=["origin"])
    refused(ConfigError, study(cohort), "followup.exit", "serial dates")
    refused(ConfigError, study(cohort.assign(origin=43831), intervals={"width": "1 month"}), "serial dates")
