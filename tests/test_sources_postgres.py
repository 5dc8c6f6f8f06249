"""PostgreSQL, against a real server that these tests start on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from datetime import date, datetime
from pathlib import Path

import pytest
from adbc_driver_postgresql import dbapi

from reading import fingerprint, opened, read
from riskset.errors import ConfigError, DataError

PASSWORD = "opensesame"
UUID = "00000000-0000-0000-0000-00000000000a"
SETUP = [
    "CREATE SCHEMA study",
    "CREATE TYPE outcome AS ENUM ('lost', 'done')",
    """CREATE TABLE study."Cohort" (
        id numeric(20), key uuid, exit date,
        seen timestamptz, status outcome, dose numeric, site char(4), more jsonb
    )""",
    f"""INSERT INTO study."Cohort" VALUES
        (1234567890123456789, '{UUID}', '2020-01-31', '2020-01-31 23:00-05', 'lost', 1.250, '01', '{{}}')""",
    "CREATE TABLE visits AS SELECT 1 AS id",
    "CREATE SEQUENCE counter",
    "CREATE DOMAIN price AS money",
    """CREATE TABLE spans AS
        SELECT 1 AS id, 'infinity'::date AS ends, '-infinity'::timestamp AS starts, 1234.5::numeric::price AS cost""",
    f"CREATE USER analyst PASSWORD '{PASSWORD}'",
    "GRANT SELECT (id) ON spans TO analyst",
    "CREATE DATABASE western ENCODING 'LATIN1' TEMPLATE template0",
    "ALTER DATABASE western SET TimeZone = 'Europe/Berlin'",
    "ALTER DATABASE western SET DateStyle = 'German'",
]


def execute(address, *statements):
    with dbapi.connect(address, autocommit=True) as connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


@pytest.fixture(scope="module")
def server():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:

        def call(program, *arguments):
            command = [Path(found).resolve().with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        for path in (folder, Path(folder, "password")) if user else ():
            shutil.chown(path, user)
        call(
            "initdb", "-U", "tester", "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "--no-locale", "-EUTF8"
        )
        call("pg_ctl", "start", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            address = f"postgresql://tester:{PASSWORD}@127.0.0.1:{port}/postgres"
            execute(address, *SETUP, "ALTER DATABASE postgres SET TimeZone = 'UTC'")
            yield address
        finally:
            call("pg_ctl", "stop", "-m", "immediate")


@pytest.mark.parametrize("relation", [{"table": "study.Cohort"}, {"query": 'SELECT * FROM study."Cohort";'}])
def test_types_arrive_intact(server, relation):
    roles = {
        "id": "id",
        "key": "id",
        "exit": "time",
        "seen": "time",
        "status": "status",
        "dose": "value",
        "site": "value",
    }
    assert read({"database": server, **relation}, roles)[1] == [
        (1234567890123456789, UUID, date(2020, 1, 31), datetime(2020, 2, 1, 4), "lost", 1.25, "01")
    ]


def test_many_rows_are_streamed(server):
    query = "SELECT i AS id, repeat('x', 200) AS note FROM generate_series(1, 200000) AS i"
    with opened({"database": server, "query": query}) as source:
        source.load("loaded", {"id": "id"})
        assert source.db.connection.sql("SELECT count(*), sum(id) FROM loaded").fetchall() == [
            (200_000, 20_000_100_000)
        ]


@pytest.mark.parametrize("relation", [{"table": "VISITS"}, {"query": "SELECT id FROM visits"}])
def test_the_fingerprint_follows_the_rows(server, relation):
    source = {"database": server, **relation}
    before = fingerprint(source)
    assert fingerprint(source) == before
    execute(server, "UPDATE visits SET id = id + 1")
    assert fingerprint(source) != before


@pytest.mark.parametrize(
    ("relation", "kind", "message"),
    [
        ({"table": "absent"}, ConfigError, "no table 'absent'"),
        ({"query": "SELECT nothing FROM visits"}, ConfigError, "nothing"),
        ({"query": "DELETE FROM visits"}, ConfigError, "syntax error"),
        ({"query": "SELECT nextval('counter') AS id"}, (ConfigError, DataError), "read-only"),
        ({"query": "SELECT 1 / (90000 - i) AS id FROM generate_series(1, 90000) i"}, DataError, "division by zero"),
    ],
)
def test_mistakes_are_explained(server, relation, kind, message):
    with pytest.raises(kind, match=message):
        read({"database": server, **relation}, {"id": "id"})


@pytest.mark.parametrize("password", ["wrongsesame", "wrong%zzsesame"])
def test_no_message_holds_the_password(server, password):
    with pytest.raises(DataError, match="password") as refusal:
        read({"database": server.replace(PASSWORD, password), "table": "visits"})
    with opened({"database": server, "table": "visits"}) as source:
        source.load("loaded", {"id": "id"})
        assert "sesame" not in str(refusal.value) + source.label + source.place(1) + "".join(source.db.log)


def test_infinity_and_money_keep_their_meaning(server):
    source, where = {"database": server, "table": "spans"}, "NOT isfinite(ends) AND starts < '0001-01-01'"
    assert read(source, {"ends": "time", "cost": "value"}, where=where)[1] == [(date.max, 1234.5)]


def test_a_database_has_its_own_encoding_and_calendar(server):
    query = "SELECT 'd' || chr(233) || 'c' AS status, timestamptz '2021-06-30 22:00+00' AS exit"
    source, roles = {"database": server.removesuffix("postgres") + "western", "query": query}, {"exit": "time"}
    assert read(source, roles | {"status": "status"})[1] == [(datetime(2021, 7, 1), "déc")]
    assert read(source, roles, time_zone="UTC")[1] == [(datetime(2021, 6, 30, 22),)]


def test_grants_on_the_needed_columns_are_enough(server):
    address = server.replace("tester", "analyst")
    assert read({"database": address, "table": "spans"}, {"id": "id"})[1] == [(1,)]
    with pytest.raises(ConfigError, match="GRANT SELECT"):
        read({"database": address, "table": "visits"}, {"id": "id"})
