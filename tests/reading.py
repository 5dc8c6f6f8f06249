"""Reading a source by itself, as the tests of sources do."""

from contextlib import contextmanager

from riskset.config.source import Sourced
from riskset.engine.budget import Budget
from riskset.engine.database import Database
from riskset.engine.scratch import scratch_folder
from riskset.sources import open_source

COHORT = {"id": "id", "exit": "time", "status": "status"}


@contextmanager
def opened(source, mentions=(), folder=None, memory=1_000_000_000, **keys):
    spec = Sourced.model_validate({"source": source, **keys}, context={"folder": folder})
    with scratch_folder() as scratch, Database(Budget(memory, 2), scratch) as db:
        yield open_source(db, spec, "followup", mentions, lock_timeout=0)


def read(source, roles=COHORT, **keys):
    """The types and the rows."""
    with opened(source, list(roles), **keys) as table:
        types = table.load("loaded", roles)
        return list(types.values()), table.db.connection.sql("FROM loaded").fetchall()


def fingerprint(source, **keys):
    with opened(source, **keys) as table:
        return table.fingerprint()
