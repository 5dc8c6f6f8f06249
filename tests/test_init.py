"""`riskset init` writes a config that says what the file holds, and guesses no code's meaning."""

import re

import pytest

import riskset
from riskset.config.load import load_config
from riskset.errors import ConfigError, DataError


@pytest.fixture
def draft(tmp_path):
    def draft(content, name="cohort.csv"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return riskset.init(tmp_path / name, tmp_path / "study")

    return draft


def test_a_draft_for_a_plain_file_runs_as_it_is(draft):
    config = draft("patient_id,age,days,outcome\n1,50,1,Lost\n2,60,2,lost\n3,50,2,died\n4,50,2,done\n5,40,2,done\n")
    assert "source: ../cohort.csv" in config.read_text()
    intervals = riskset.run(config).rows("intervals")
    assert [(row["at_risk"], row["censored"]) for row in intervals] == [(5, 1), (4, 1)]


@pytest.mark.parametrize(
    ("content", "expected", "width"),
    [
        (
            "ID,EnrolledOn,LeftOn,Status\n1,01/02/2020,03/04/2020,lost",
            {"origin": "EnrolledOn", "exit": "LeftOn"},
            "1 month",
        ),
        ("id,tstart,tstop,status\n1,0,300,lost\n1,300,900,lost", {"entry": "tstart", "exit": "tstop"}, 50),
        ("id,period,status\n1,1,active\n1,2,lost", {"interval": "period", "exit": None}, None),
        ("id,month,status\n1,1,active\n1,2,lost", {"interval": "month", "exit": None}, None),
        ("id,YEAR,days,status\n1,1994,5,lost\n2,1995,9,died", {"interval": None, "exit": "days"}, 1),
        ("id,start_year,end_year,status\n1,1994,1999,lost", {"origin": "start_year", "exit": "end_year"}, 1),
        ("id,start_dose,time,status\n1,500,5,lost\n2,250,9,died", {"entry": None, "exit": "time"}, 1),
        ("id,left,time,status\n1,1,5,lost\n2,0,9,died", {"exit": "time"}, 1),
        ("id,time,why\n1,5,lost\n2,5,died", {"status": "why"}, 1),
        ("id,time,marital_status,reason\n1,5,single,lost", {"status": "reason"}, 1),
    ],
)
def test_the_layout_is_recognised(draft, content, expected, width):
    config = load_config(draft(content))
    assert {key: getattr(config.followup, key) for key in expected} == expected
    assert (config.intervals and config.intervals.width) == width


def test_a_year_is_no_interval_where_no_id_repeats(draft):
    text = draft("id,YEAR,status\n1,1994,lost\n2,1995,died\n").read_text()
    assert ("interval:" in text, "# exit:" in text) == (False, True)


def test_a_column_with_few_values_is_no_id(draft):
    rows = "".join(f"{row // 4},{100 + row},{10 * row + 5},lost\n" for row in range(12))
    assert load_config(draft(f"patient_group,record_id,time,status\n{rows}")).followup.id == "record_id"


def test_without_an_id_each_row_is_a_person(draft):
    rows = "".join(f"{row % 3},{10 * row + 5},lost\n" for row in range(12))
    text = draft(f"site_id,time,status\n{rows}").read_text()
    assert "  # id:" in text


@pytest.mark.parametrize(
    ("content", "doubt"),
    [
        ("id,time,days,status\n1,5,150,lost", r"exit: time +# CHECK: or days"),
        ("id,time,status\n1,5,lost\n1,5,lost\n2,5,lost\n3,5,lost", r"id: id +# CHECK: ids repeat"),
        ("id,grade,status\n1,7,active\n1,8,lost", r"interval: grade +# CHECK"),
        ("id,age_years,status\n1,70,lost", r"exit: age_years +# CHECK"),
    ],
)
def test_doubts_are_marked(draft, content, doubt):
    assert re.search(doubt, draft(content).read_text())


def test_an_adam_table_of_several_endpoints_runs_as_drafted(draft):
    config = draft(
        "STUDYID,USUBJID,PARAMCD,AVAL,CNSR\n"
        "s,a,PFS,1,0\ns,b,PFS,1,0\ns,c,PFS,1,0\ns,d,PFS,1,0\ns,a,OS,1,1\ns,b,OS,2,1\ns,c,OS,2,0\n"
    )
    followup = load_config(config).followup
    assert (followup.where, followup.id, followup.exit) == ("PARAMCD = 'OS'", "USUBJID", "AVAL")
    assert [(row["at_risk"], row["censored"]) for row in riskset.run(config).rows("intervals")] == [(3, 1), (2, 1)]


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        (
            "cohort_definition_id,subject_id,cohort_start_date,cohort_end_date",
            "{0},7",
            "where: .cohort_definition_id = 1",
        ),
        (
            "observation_period_id,person_id,observation_period_start_date,observation_period_end_date",
            "{0},{0}",
            "id: person_id .*\n  origin: observation_period_start_date .*\n  exit: observation_period_end_date",
        ),
    ],
)
def test_omop_tables_are_recognised(draft, header, row, expected):
    rows = "".join(f"{row.format(number)},2020-01-05,2020-0{number + 1}-20\n" for number in (1, 2))
    assert re.search(expected, draft(f"{header}\n{rows}").read_text())


def test_codes_are_shown_but_not_guessed(draft):
    config = draft("id,time,status\n1,1,0\n2,2,0\n3,2,1\n4,2,\n")
    assert all(line in config.read_text() for line in ("#   0 (2 rows)", "#   1 (1 row)", "#   null (1 row)"))
    assert load_config(config).followup.censored == []


def test_odd_names_stay_text(draft):
    config = load_config(draft('"id: #1",${HOME} time,status,"a\nb"\n1,2,"x\nreport: r.html",3\n', "null #1.csv"))
    assert (config.followup.id, config.followup.exit, config.report) == ("id: #1", "${HOME} time", None)
    assert config.followup.source.name == "null #1.csv"


def test_unrecognised_columns_are_left_to_the_user(draft):
    config = draft("a,b\n1,2\n")
    assert "# Columns: [a, b]" in config.read_text()
    with pytest.raises(ConfigError, match=r"\b(id|exit)\b"):
        load_config(config)


def test_nothing_is_replaced_or_left_behind(draft, tmp_path):
    with pytest.raises(DataError, match="empty"):
        draft("")
    assert not (tmp_path / "study").exists()
    config = draft("id,time,status\n1,1,lost\n")
    config.write_text("mine")
    with pytest.raises(ConfigError, match="exists already"):
        draft("id,time,status\n1,1,lost\n")
    assert config.read_text() == "mine"


def test_with_no_file_the_demo_study_is_written(tmp_path):
    assert load_config(riskset.init(folder=tmp_path)).followup.source.is_file()
