"""`riskset init` writes a config that says what the file holds, and guesses no code's meaning."""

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
        ("id,period,status\n1,1,lost", {"interval": "period", "exit": None}, None),
    ],
)
def test_the_layout_is_recognised(draft, content, expected, width):
    config = load_config(draft(content))
    assert {key: getattr(config.followup, key) for key in expected} == expected
    assert (config.intervals and config.intervals.width) == width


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
    with pytest.raises(ConfigError, match="id"):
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
