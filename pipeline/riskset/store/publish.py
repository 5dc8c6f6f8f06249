"""Results go into the output in one transaction, and replace only what an earlier run made."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from riskset.config.load import output_of
from riskset.config.schema import Config
from riskset.engine.database import Database
from riskset.engine.files import excess_access, restrict
from riskset.engine.locks import NotADatabaseError, attach, holds_data, log_of
from riskset.engine.stopping import publishing
from riskset.errors import ConfigError, RisksetError
from riskset.store.catalogue import planned_names
from riskset.store.contents import Contents, create_at_once, create_in_turn, definitions
from riskset.store.draft import Draft, unwritable
from riskset.store.inputs import input_files
from riskset.store.ownership import FORMAT_VERSION, MANIFEST, RESULTS, Object, store_of, take_inventory
from riskset.store.runs import RunRecord, append_run
from riskset.store.spell_files import SpellFolder, staged_spells


def check_destination(db: Database, config: Config) -> None:
    """Refuse before the heavy work what `publish` or the report would refuse after it."""
    output, schema = output_of(config), config.output_schema
    for key, file in {"output": output, "report": config.report}.items():
        if file and (problem := _why_unwritable(file)):
            raise ConfigError(f"{key}: {file} cannot be written, as {problem}. Name another file.")
    if holds_data(output):
        if excess_access(output, input_files(config)) and os.geteuid() not in (0, output.stat().st_uid):
            raise ConfigError(
                f"output: {output} is open to people who cannot read this study's inputs, and only its owner can "
                "change that. Name another file, or give the inputs its group and mode."
            )
        try:
            with attach(db, output, RESULTS, read_only=True, timeout=config.lock_timeout):
                inventory = take_inventory(db, output, schema)
        except NotADatabaseError as error:
            raise ConfigError(f"output: {error} Name another file.") from None
        needed = [Object(schema, name) for name in planned_names(config)]
        inventory.refuse_clashes([*needed, Object(store_of(schema), MANIFEST)])


def publish(draft: Draft, contents: Contents, record: RunRecord, last_check: Callable[[], None] = lambda: None) -> None:
    """`last_check` comes when all is read and written, and may still refuse."""
    db, config, output, inputs = draft.db, draft.config, draft.output, input_files(draft.config)
    try:
        draft.finish_histories()
        with staged_spells(contents.spell_files, draft.folder, output, config.output_schema, inputs) as spells:
            if not holds_data(output):
                # A new file appears whole: DuckDB cannot open one whose creation was cut short.
                with attach(db, draft.file, RESULTS, read_only=False):
                    _write(db, config, contents, record, spells, draft)
                    db.run("5_publish/checkpoint")
                restrict(draft.file, inputs)
                last_check()
                with suppress(FileExistsError):
                    with publishing():
                        _take_place(draft.file, output)
                    spells.clear_others([])
                    return
            with (
                draft.readable(),
                attach(db, output, RESULTS, read_only=False, timeout=config.lock_timeout),
                _restricted(output, inputs),
            ):
                with ExitStack() as committing, db.transaction():
                    superseded = _write(db, config, contents, record, spells)
                    last_check()
                    committing.enter_context(publishing())
                spells.clear_others(superseded)
    except OSError as error:
        raise RisksetError(f"The results cannot be written to {output}: {error.strerror}.") from None
    except RisksetError as error:
        raise unwritable(output, error) from None


def _why_unwritable(file: Path) -> str | None:
    folder = next(parent for parent in file.parents if os.path.exists(parent))  # noqa: PTH110 (it never raises)
    if not folder.is_dir():
        return f"{folder} is not a folder"
    if not os.access(folder, os.W_OK | os.X_OK):
        return f"you may not write in {folder}"
    if file.exists() and not (file.is_file() and os.access(file, os.W_OK)):
        return "it is read-only or no ordinary file"
    return None


def _write(
    db: Database,
    config: Config,
    contents: Contents,
    record: RunRecord,
    spells: SpellFolder,
    draft: Draft | None = None,
) -> list[str]:
    """Replace the attached file's results, or fill a `draft`. Returns the spell folders of the runs before."""
    schema, store = config.output_schema, store_of(config.output_schema)
    inventory = take_inventory(db, output_of(config), schema)
    written = draft and draft.histories
    wanted = [
        replace(own, source=None) if own.object == written else own
        for own in definitions(contents, schema, spells.place())
    ]
    inventory.refuse_clashes(own.object for own in wanted if own.source is not None)
    runs = inventory.runs
    earlier = db.rows("5_publish/spell_folders", {"runs": runs.path}) if runs else []
    db.run("5_publish/clear", schema=schema, private_schema=store, objects=[o for o in inventory.ours if o != runs])
    missing = [own for own in wanted if not runs or own.object.key != runs.key]
    (create_at_once if draft else create_in_turn)(db, missing, contents.comments)
    append_run(db, record, spells.path)
    made = [[definition.object.schema, definition.object.name] for definition in wanted]
    db.run(
        "5_publish/manifest", {"made": made, "format_version": FORMAT_VERSION}, manifest=Object(store, MANIFEST).path
    )
    return [row["spell_folder"] for row in earlier]


@contextmanager
def _restricted(output: Path, inputs: Sequence[Path]) -> Iterator[None]:
    """The results pass through the write-ahead log, which DuckDB would make open to all."""
    restrict(output, inputs)
    log = log_of(output)
    log.touch(output.stat().st_mode & 0o666)
    restrict(log, inputs)
    try:
        yield
    finally:
        if not holds_data(log):
            log.unlink(missing_ok=True)


def _take_place(draft: Path, output: Path) -> None:
    """Raises FileExistsError if another run made the output first."""
    if holds_data(output):
        raise FileExistsError
    # A log left by a deleted database would be replayed onto this one.
    log_of(output).unlink(missing_ok=True)
    try:
        output.hardlink_to(draft)
    except OSError:
        if holds_data(output):
            raise FileExistsError from None
        # The output is an empty file, or its file system has no hard links.
        draft.replace(output)
