"""Reading a config: YAML as it is meant, values from outside, and messages that name the key."""

import json
from datetime import date
from pathlib import Path

import pytest

from riskset.config.document import read_yaml
from riskset.config.load import load_config
from riskset.config.redaction import redact
from riskset.config.schema import Config
from riskset.errors import ConfigError

BASE = """\
output: out/results.duckdb
intervals: {width: 30}
followup:
  source: cohort.csv
  id: id
  exit: day
  status: status
"""


@pytest.fixture
def load(tmp_path):
    (tmp_path / "cohort.csv").write_text("id,day,status\n1,5,lost\n")

    def loaded(more="", *overrides, output=None, encoding="utf-8"):
        (tmp_path / "config.yaml").write_text(BASE + more, encoding=encoding)
        return load_config(tmp_path / "config.yaml", overrides, output)

    return loaded


def problems(load, *arguments, **options):
    with pytest.raises(ConfigError) as refusal:
        load(*arguments, **options)
    return list(refusal.value.problems)


def test_words_and_padded_numbers_stay_text(load):
    config = load("  censored: [yes, No, off, 007, 1:30, 0x1F, 1_000, 1, 2.5, true, null]\nhistory: {on: a, 1: b}")
    assert config.followup.censored == ["yes", "No", "off", "007", "1:30", "0x1F", "1_000", 1, 2.5, True, None]
    assert list(config.history) == ["on", "1"]


def test_yes_is_true_where_a_truth_value_is_meant(load):
    assert load("  exit_inclusive: yes").followup.exit_inclusive is True


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_changes_nothing(load, encoding):
    assert load("  censored: [verzögert]", encoding=encoding).followup.censored == ["verzögert"]


def test_a_key_with_nothing_after_it_is_left_out_but_a_section_stays(load):
    config = load("  event:\n  other: null\nmodel:\nhistory:\nmeasurements:\nresources:\n  threads:\nweights:\n")
    assert (config.followup.event, config.followup.other) == ([], [None])
    assert (config.history, config.measurements, config.resources.threads) == ({}, [], None)
    assert config.weights.numerator == "1"
    assert load("weights: null\nmodel: null\nmeasurements: null").weights is None


def test_anchors_and_merges_work(load):
    config = load("models:\n  a: &a {formula: x, link: cloglog}\n  b: {<<: *a, formula: y}", "models.a.link=logit")
    assert [(model.formula, model.link) for model in config.models.values()] == [("x", "logit"), ("y", "cloglog")]


def bomb(line):
    return "a0: &a0 {x: 1}\n" + "".join(line.format(n=n, many=f"*a{n - 1}, " * 9) for n in range(1, 30))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("  id: other", "line 8, column 3: the key 'id' is given twice"),
        ("  date_format: %d/%m/%Y", "put quotes round"),
        ("\tentry: x", "Indent with spaces"),
        ("  origin: 2020-13-45", "month must be"),
        ("a: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
        ("a: !!bool perhaps", "cannot be read"),
        ("a: &a [*a]", "contains itself"),
        pytest.param("a: " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param(bomb("a{n}: &a{n} [{many}]\n"), "more than 200,000 values", id="aliases"),
        pytest.param(bomb("a{n}: &a{n} {{<<: [{many}]}}\n"), "more than 200,000 values", id="merges"),
        pytest.param("#" * 3_000_000, "too large", id="large"),
        ("\0", "not YAML text"),
        ("weigths:", "Did you mean 'weights'?"),
        ("model: {formla: x}", "model.formla is not a known key. Did you mean 'formula'?"),
        ("formula: x", "It belongs under model."),
        ("  horizon: 90", "It belongs under intervals."),
        ("model: {memory_limt: 4GB}", "Did you mean 'memory_limit'? It belongs under resources."),
        ("measurements: [{source: a.csv, id: i, time: t, column: x}]", "Did you mean 'columns'?"),
        ("measurements: [{source: {database: a.db, tabel: x}, id: i, time: t}]", "Did you mean 'table'?"),
        ("model: {link: logti}", "Did you mean 'logit'?"),
        ("model: age + sex", "model must be indented 'key: value' lines"),
        ("resources: {memory_limit: 4}", "too little to run in"),
        ("resources: {memory_limit: plenty}", "a size such as 4GB"),
        ("schema: information_schema", "cannot hold results"),
        ("report: notes.txt", "End its name in .html"),
    ],
)
def test_refusals_say_what_is_wrong(load, text, words):
    [problem] = problems(load, text)
    assert words in problem


def test_every_problem_is_listed_once_with_its_key(load):
    text = "as_of: soon\nmeasurements: [{source: cohort.csv, id: id}]\nresources: {threads: 0, parts: '${NOT_SET}'}"
    assert problems(load, text) == [
        "resources.parts: the environment variable NOT_SET is not set. Set it, or write ${NOT_SET:-value}.",
        "as_of must be a number or a date such as 2024-01-31, not 'soon'.",
        "measurements.0.time is missing. The column with each row's time, on the clock of the follow-up.",
        "resources.threads must be greater than or equal to 1; it is '0'.",
    ]


@pytest.mark.parametrize("text", ["", "id,day\n1,2\n", "- a\n"])
def test_a_file_without_keys_is_no_config(tmp_path, text):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(ConfigError, match="holds no 'key: value' lines"):
        read_yaml(tmp_path / "a.yaml")


def test_variables_fill_values_and_cannot_add_keys(load, monkeypatch):
    monkeypatch.setenv("START", "2020-01-31")
    monkeypatch.setenv("TEXT", "x\nschema: y")
    config = load(
        "  origin: ${START}\nas_of: ${NOT_SET:-}\nresources:\n  threads: ${NOT_SET:-3}\n"
        "history:\n  a: 1 + ${TEXT}\n  b: $${START}"
    )
    assert (config.followup.origin, config.as_of, config.resources.threads) == (date(2020, 1, 31), None, 3)
    assert config.history == {"a": "1 + x\nschema: y", "b": "${START}"}


def test_overrides_reach_sections_and_lists(load):
    config = load(
        "measurements: [{source: cohort.csv, id: id, time: day}]",
        "model.eligible=site = 'a: #1'",
        "followup.censored=[lost, 007]",
        "measurements.0.time=drawn",
        "as_of=2021-06-30",
    )
    assert (config.model.eligible, config.followup.censored) == ("site = 'a: #1'", ["lost", "007"])
    assert (config.measurements[0].time, config.as_of) == ("drawn", date(2021, 6, 30))


@pytest.mark.parametrize("override", ["width", "=3", "followup.id.x=1", "followup.censored.4=a"])
def test_a_malformed_override_is_refused(load, override):
    assert problems(load, "  censored: [a]", override)[0].startswith("--set")


def test_paths_count_from_the_config_but_output_from_here(load, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(here := tmp_path_factory.mktemp("elsewhere"))
    config = load("report: r.html\nresources: {temp_directory: tmp}")
    assert config.output == tmp_path / "out/results.duckdb"
    assert (config.report, config.resources.temp_directory) == (tmp_path / "r.html", tmp_path / "tmp")
    assert load(output=Path("mine.duckdb")).output == here / "mine.duckdb"
    assert load_config(config) == config
    changed = load_config(config, ["intervals.width=7"])
    assert (changed.intervals.width, changed.followup.input_files()) == (7, [tmp_path / "cohort.csv"])


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("output=cohort.csv", "is an input"),
        ("output=link.html", "is an input"),
        ("report=link.html", "is an input"),
        ("output=config.yaml", "is the config itself"),
        ("output=r.html", "the same file"),
        ("output=new.parquet", "riskset export"),
        ("output=.", "is a folder"),
    ],
)
def test_nothing_may_be_written_over_an_input(load, tmp_path, override, words):
    (tmp_path / "link.html").hardlink_to(tmp_path / "cohort.csv")
    [problem] = problems(load, "report: r.html", override)
    assert words in problem


def test_the_published_json_schema_is_current():
    published = Path(__file__).parents[1] / "docs/config.schema.json"
    assert json.loads(published.read_text()) == Config.model_json_schema(), "Run `make schema`."


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://ann:hunter2@db/claims",
        "postgresql://ann:p@ss/hunter2@db:5432/claims",
        "postgresql://ann:my hunter2@db/claims",
        "postgresql://db/claims?user=ann&password=hunter2",
        "host=db password = 'my hunter2' dbname=claims",
        "Server=db;PWD={a;hunter2};",
        "SELECT * FROM postgres_scan('host=db password=''my hunter2''', 'public', 'a')",
        "CREATE SECRET (TYPE postgres, PASSWORD 'it''s hunter2')",
        "{'password': 'hunter2'}",
        "login failed for from-the-environment-hunter2",
    ],
)
def test_passwords_are_hidden(text, monkeypatch):
    monkeypatch.setenv("DB_PASS", "from-the-environment-hunter2")
    assert "hunter2" not in redact(text)
    assert "***" in redact(text)


def test_other_text_is_not(monkeypatch):
    monkeypatch.setenv("OLDPWD", "/data")
    monkeypatch.setenv("PWD", "/data")
    text = "tcp://scheduler:8786 read /data/a.csv for ann@example.org from postgresql://ann@db:5432/claims"
    assert redact(text) == text


def test_no_message_shows_a_password(load):
    url = "postgresql://ann:hunter2@db/claims"
    for arguments in [(f"model: {url}",), (f"a: [{url}",), ("", url), (f"{url}: 1",)]:
        assert "hunter2" not in " ".join(problems(load, *arguments))
