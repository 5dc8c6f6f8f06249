"""Writing a study, a chunk of people at a time, so that memory does not grow with its size."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from riskset.engine.scratch import private_folder
from riskset.errors import ConfigError, RisksetError, some, suggestion
from riskset.simulation import Format
from riskset.simulation.demo import DEMO
from riskset.simulation.draws import Study
from riskset.simulation.enrolment import ENROLMENT
from riskset.simulation.new_users import NEW_USERS
from riskset.simulation.protocol import PROTOCOL
from riskset.simulation.sequence import SEQUENCE
from riskset.simulation.trial import TRIAL
from riskset.simulation.workloads import WORKLOADS

DEFINITIONS = {
    "demo": DEMO,
    "enrolment": ENROLMENT,
    "trial": TRIAL,
    "protocol": PROTOCOL,
    "new_users": NEW_USERS,
    "sequence": SEQUENCE,
    **WORKLOADS,
}
CHUNK_PEOPLE = 100_000
ROW_GROUP_ROWS = 122_880  # DuckDB's own
MOST_PEOPLE = 10_000_000_000


def write_study(name: str, folder: Path, people: int | None, seed: int, format: Format | None) -> Path:
    if name not in DEFINITIONS:
        raise ConfigError(
            f"There is no study '{name}'.{suggestion(name, DEFINITIONS)} Choose from {', '.join(DEFINITIONS)}."
        )
    study = DEFINITIONS[name]
    people, format = study.people if people is None else people, format or study.format
    _check_arguments(people, seed, format)
    tables = study.draw(np.random.default_rng(seed), np.arange(1))
    # The config comes last, so that a folder with a config is complete.
    paths = [*(f"data/{table}.{format}" for table in tables), "truth.json", "config.yaml"]
    config = Template((files("riskset.simulation") / "configs" / f"{name}.yaml").read_text(encoding="utf-8"))
    try:
        if taken := [folder / path for path in paths if (folder / path).exists()]:
            raise ConfigError(f"Simulating would replace {some(taken)}. Choose another folder, or remove them first.")
        (folder / "data").mkdir(parents=True, exist_ok=True)
        with private_folder(folder) as staging:
            _write_tables(study, staging, people, seed, format)
            (staging / "truth.json").write_text(json.dumps(study.truth, indent=2) + "\n", encoding="utf-8")
            (staging / "config.yaml").write_text(config.substitute(format=format), encoding="utf-8")
            for path in paths:
                (staging / Path(path).name).rename(folder / path)
    except OSError as error:
        raise RisksetError(f"Cannot write to {folder}: {error.strerror or error}. Choose another folder.") from error
    return folder / "config.yaml"


def _check_arguments(people: int, seed: int, format: str) -> None:
    problems = []
    if not (isinstance(people, int | np.integer) and 1 <= people <= MOST_PEOPLE):
        problems.append(f"people must be a whole number from 1 to {MOST_PEOPLE:,}, not {people}.")
    if not (isinstance(seed, int | np.integer) and seed >= 0):
        problems.append(f"seed must be a whole number from 0 up, not {seed}.")
    if format not in get_args(Format):
        problems.append(f"format must be csv or parquet, not {format}.")
    if problems:
        raise ConfigError(*problems)


def _write_tables(study: Study, folder: Path, people: int, seed: int, format: Format) -> None:
    rng = np.random.default_rng(seed)
    with ExitStack() as stack:
        writers = {}
        for done in range(0, people, CHUNK_PEOPLE):
            ids = np.arange(done, min(done + CHUNK_PEOPLE, people)) + 1
            for name, columns in study.draw(rng, ids).items():
                table = pa.table(columns)
                if name not in writers:
                    writers[name] = stack.enter_context(_writer(folder / f"{name}.{format}", table.schema))
                writers[name].write_table(table, ROW_GROUP_ROWS)


@contextmanager
def _writer(path: Path, schema: pa.Schema) -> Iterator[Any]:
    with path.open("wb") as file:
        if path.suffix == ".parquet":
            writer = pa.parquet.ParquetWriter(file, schema, store_schema=False)
        else:
            file.write(f"{','.join(schema.names)}\n".encode())  # Arrow's own header is quoted
            options = pa.csv.WriteOptions(include_header=False, quoting_style="none")
            writer = pa.csv.CSVWriter(file, schema, write_options=options)
        with writer:
            yield writer
