"""Other tables meet the follow-up by id: covariates are joined to it, and ids that nearly match are refused."""

from collections.abc import Iterator

from riskset.config.quoting import column, generated, identifier
from riskset.engine.database import Database
from riskset.errors import DataError, counted, ids_of
from riskset.plan.clock import is_numeric_type
from riskset.plan.inputs import Input


def _meeting(followup: Input, relation: str, own_id: str, other: Input) -> dict[str, str]:
    """What the scripts need to know of two tables."""
    person = other.id_as(followup.types[generated(own_id)])
    return {"own": relation, "own_id": column(own_id), "other": other.used, "id": column(other.id), "person": person}


def join_covariates(db: Database, followup: Input, relation: str, own_id: str) -> None:
    """From the follow-up's own columns in `relation` to its table."""
    for other in followup.covariates:
        meeting = _meeting(followup, relation, own_id, other)
        if problems := [*misspelled_ids(db, followup, relation, own_id, other)] or [
            *_faults(db, followup, meeting, other)
        ]:
            raise DataError(*problems)
        joined = followup.table if other is followup.covariates[-1] else f"followup_with_{other.name}"
        new = {name: kind for name, kind in other.types.items() if name not in (*followup.types, generated(other.id))}
        columns = {name: f"other.{identifier(name)}" for name in new}
        db.run("1_sources/covariates", joined=joined, columns=columns, **meeting)
        followup.types, relation = followup.types | new, joined
    # The joined table is here, and not in files that workers could read.
    followup.source.parquet_files = []


def nobody_matches(key: str) -> str:
    return f"{key}: no row is about anybody in the follow-up. Check that `id` names the same ids in both, or remove it."


def misspelled_ids(db: Database, followup: Input, relation: str, own_id: str, other: Input) -> Iterator[str]:
    meeting = _meeting(followup, relation, own_id, other)
    if meeting["person"] == meeting["id"] and is_numeric_type(other.types[generated(other.id)]):
        return  # Both are numbers, which have one spelling.
    for row in db.rows("checks/id_spellings", **meeting):
        yield (
            f"{other.key}: {counted(row['ids'], 'id')} would match the follow-up but for spelling, such as "
            f"'{row['spelling']}' here and '{row['id']}' there. If they are the same people, spell them alike, in a "
            "query if need be; if not, leave these rows out with `where`."
        )


def _faults(db: Database, followup: Input, meeting: dict[str, str], other: Input) -> Iterator[str]:
    found = db.row("checks/covariates", **meeting)
    if found["without_id"]:
        yield f"{other.key}: {counted(found['without_id'], 'row')} with no id. Correct or remove such rows."
    if found["repeated"]:
        yield (
            f"{other.key}: duplicate rows for {counted(found['repeated'], 'person', 'people')} "
            f"({ids_of(found['ids'])}). Keep one row a person with `where`, or list dated values under measurements."
        )
    if not found["matched"]:
        yield nobody_matches(other.key)
    for name in other.roles:
        is_shared = generated(name) in followup.types and column(name) != meeting["id"]
        if is_shared and (ids := db.row("checks/disagreement", column=column(name), **meeting)["ids"]):
            yield (
                f"{other.key}: '{name}' differs from the column of that name before it ({ids_of(ids)}). List under "
                f"{other.key}.columns what is to be taken from this table, or rename one in a query."
            )
