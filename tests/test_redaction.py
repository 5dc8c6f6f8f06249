"""Passwords are neither shown nor stored, and nothing else is changed on the way."""

import json

import pytest

import riskset
from commands import command, write_study
from riskset.config import redaction
from riskset.config.redaction import note_variables, redact


@pytest.mark.parametrize(
    "text",
    [
        "token = 1",
        "CASE WHEN secret = 'yes' AND password='x' THEN pwd ELSE api_key END",
        "SELECT user = 'ann', token = 'a' FROM visits WHERE host = 'b' AND password = 'c' OR token=2",
        "if(user = 1, token = 'a', false)",
        "SELECT \"token\" AS \"secret\", {'token': 'a'} AS s FROM t",
        "FROM read_csv('a.csv', types = {'password': 'VARCHAR'}) WHERE token = 'a'",
        "FROM postgres_query('db', 'SELECT a, token = ''x'' FROM t WHERE secret = 1')",
        "ATTACH 'a.duckdb' AS a (READ_ONLY); SELECT 1, token = 'x'",
        "CREATE TABLE a AS SELECT secret, token = 'x', CASE WHEN attach THEN 'a' END, password = 'b'",
        "followup: cohort.csv has no column 'password'. Did you mean 'token'?",
        "token: 'a' is not a level of secret[password=reset]",
        "/data/token=1/secret=no/part.parquet",
        "site IN ('http://a:80','ann@b.org') OR site = 'https://a:8080/b' AND mail LIKE '%@c'",
    ],
)
def test_sql_names_and_messages_are_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://ann:{}@db:5432/claims",
        "FROM 'https://ann:{}@example.org/a.csv' WHERE token = 1",
        "FROM 'https://example.org/a.csv?v=1&access_token={}&x=2' WHERE token = 1",
        "FROM 'https://example.org/a.csv?X-Amz-Signature={}'",
        "FROM postgres_scan('dbname=claims password={}', 'public', 'a') WHERE token = 1",
        "FROM postgres_scan('password={} user=ann', 'public', 'a')",
        "FROM postgres_scan('password=''{}''', 'public', 'a')",
        "FROM read_xlsx('a.xlsx', sheet = 'b', password := '{}') WHERE password = 'x'",
        "FROM dblink('host=db password={}', 'SELECT token = 1')",
        "ATTACH 'password={}' AS db (TYPE postgres)",
        "ATTACH 'a.duckdb' AS a (ENCRYPTION_KEY '{}')",
        "CREATE OR REPLACE SECRET s (TYPE s3, KEY_ID 'a', SECRET '{}')",
        "SET s3_secret_access_key = '{}'",
        "Server=db;Pwd={};Uid=ann",
        "AccountName=a;AccountKey={}",
    ],
)
def test_only_the_password_is_hidden(text):
    assert redact(text.format("123/pass" if text.startswith("postgresql") else "swordfish")) == text.format("***")
    assert redact(text.format("***")) == text.format("***")


@pytest.mark.parametrize("value", ["postgres", "test", "true", "1", "2024", "lost", "/usr/bin"])
def test_a_variable_that_the_config_does_not_use_garbles_nothing(value, monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", value)
    text = "postgresql://postgres@db/test: status = 'lost' AND 2024 > 1 IS true in /usr/bin/tests/a.csv"
    assert redact(text) == text


def test_a_secret_that_the_config_uses_is_hidden_however_plain(monkeypatch):
    monkeypatch.setattr(redaction, "_used_variables", set())
    for name, value in {"SALT_SECRET": "pepper", "DB_PASSWORD": "postgres", "SITE": "north"}.items():
        monkeypatch.setenv(name, value)
    note_variables("md5(id || '${SALT_SECRET}') || '${SITE}' || 'postgresql://postgres:${DB_PASSWORD}@db'")
    shown = redact("md5(id || 'pepper') || 'north' || 'postgresql://postgres:postgres@db' AS peppers")
    assert shown == "md5(id || '***') || 'north' || 'postgresql://postgres:***@db' AS peppers"


def test_a_plain_secret_in_a_config_is_neither_printed_nor_stored(tmp_path, monkeypatch):
    monkeypatch.setattr(redaction, "_used_variables", set())
    monkeypatch.setenv("SALT_SECRET", "pepper")
    config, salted = write_study(tmp_path) / "config.yaml", ["history.digest=md5(id || '${SALT_SECRET}')"]
    assert "pepper" not in riskset.sql_of(config, overrides=salted)
    assert "md5(id || '***')" in riskset.run(config, overrides=salted).last_run["config"]


def test_columns_named_like_secrets_reach_the_script_and_the_stored_config(tmp_path):
    write_study(tmp_path).joinpath("cohort.csv").write_text(
        "id,day,status,token,password\n1,1,lost,1,a\n2,2,lost,0,a\n3,2,stayed,1,a\n4,2,stayed,0,b\n"
    )
    history = "token = 1 AND password = 'a'"
    script = command(tmp_path, "sql", "--set", f"history.secret={history}").stdout
    assert ("token" in script, "***" in script) == (True, False)
    results = riskset.run(tmp_path / "config.yaml", overrides=[f"history.secret={history}"])
    assert json.loads(results.last_run["config"])["history"] == {"secret": history}
