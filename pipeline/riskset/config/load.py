"""From a file or a dict to a checked config with absolute paths."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from riskset.config.document import read_yaml
from riskset.config.paths import absolute, is_same_file
from riskset.config.schema import Config
from riskset.config.substitution import with_environment, with_override
from riskset.config.validation import validate
from riskset.errors import ConfigError

LEAST_MEMORY = 500_000_000
TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".parquet", ".xlsx")
RESERVED_SCHEMAS = ("information_schema", "pg_catalog", "system", "temp")

ConfigLike = str | Path | Mapping[str, Any] | Config


def load_config(config: ConfigLike, overrides: Sequence[str] = (), output: str | Path | None = None) -> Config:
    """Paths count from the config's folder, but `output` and those in a dict from the working directory."""
    file = Path(config).expanduser() if isinstance(config, str | Path) else None
    folder = file.absolute().parent if file else Path.cwd()
    if not isinstance(config, Config) or overrides:
        document = read_yaml(file) if file else _as_written(config)
        config = _validated(document, [overrides] if isinstance(overrides, str) else overrides, folder)
    resources = config.resources
    config = config.model_copy(
        update={
            "output": _absolute(output, Path.cwd()) or _absolute(config.output, folder),
            "report": _absolute(config.report, folder),
            "resources": resources.model_copy(update={"temp_directory": _absolute(resources.temp_directory, folder)}),
        }
    )
    if problems := [*_setting_problems(config), *_overwrite_problems(config, file)]:
        raise ConfigError(*problems)
    return config


def output_of(config: Config) -> Path:
    if config.output is None:
        raise ConfigError("output is missing. Name the DuckDB file for the results in the config, or with --output.")
    return config.output


def _as_written(config: object) -> dict[str, Any]:
    if isinstance(config, Config):
        return config.model_dump(by_alias=True, exclude_unset=True)
    if not isinstance(config, Mapping):
        raise ConfigError(f"A config is the path of a YAML file or a dict, not a {type(config).__name__}.")
    return dict(config)


def _validated(document: dict[str, Any], overrides: Sequence[str], folder: Path) -> Config:
    for override in overrides:
        document = with_override(document, override)
    unset: list[str] = []
    document = with_environment(document, unset)
    try:
        config = validate(Config, document, {"folder": folder})
    except ConfigError as error:
        # A key whose variable is unset has been reported, whatever else is now wrong with it.
        told = tuple(problem.partition(":")[0] for problem in unset)
        raise ConfigError(*unset, *(problem for problem in error.problems if not problem.startswith(told))) from None
    if unset:
        raise ConfigError(*unset)
    return config


def _absolute(path: str | Path | None, folder: Path) -> Path | None:
    return None if path is None else absolute(path, folder).resolve()


def _setting_problems(config: Config) -> Iterator[str]:
    limit, schema = config.resources.memory_limit, config.output_schema.lower()
    if limit is not None and limit < LEAST_MEMORY:
        yield (
            f"resources.memory_limit is {limit:,} bytes, too little to run in. "
            f"Give at least {LEAST_MEMORY // 10**6}MB, with its unit, such as 4GB."
        )
    if not schema.strip() or schema in RESERVED_SCHEMAS or schema.startswith("_riskset"):
        yield f"schema: '{config.output_schema}' cannot hold results. Choose another name."
    if config.output and config.output.suffix.lower() in TABLE_SUFFIXES and not config.output.exists():
        yield f"output is a DuckDB file: end its name in .duckdb. `riskset export` then writes {config.output.name}."
    if config.report and config.report.suffix.lower() not in (".html", ".htm"):
        yield f"report: {config.report} is no HTML file. End its name in .html."


def _overwrite_problems(config: Config, file: Path | None) -> Iterator[str]:
    for key, target in {"output": config.output, "report": config.report}.items():
        if target is None or not target.exists():
            continue
        if target.is_dir():
            yield f"{key}: {target} is a folder. Name a file in it."
        elif file and is_same_file(target, file):
            yield f"{key}: {target} is the config itself. Name another file."
        elif any(
            is_same_file(target, path)
            for sourced in config.sources
            # Results may join their source in its database.
            if key != "output" or not getattr(sourced.source, "database", None)
            for path in sourced.input_files()
        ):
            yield f"{key}: {target} is an input of this study. Name another file."
    if config.output and config.report and is_same_file(config.output, config.report):
        yield "report and output name the same file. Give each its own."
