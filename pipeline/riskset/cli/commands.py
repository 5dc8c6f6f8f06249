"""The `riskset` command: a thin face over the Python API. Each command imports what it needs, so help is instant."""

import gc
import json
import os
import sys
import tempfile
import traceback
from contextlib import suppress
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, Literal, NoReturn
from uuid import uuid4

import typer

import riskset
from riskset.cli.summary import audit_as_text, failure_as_json, run_as_json, run_as_text
from riskset.cli.terminal import command_progress, log, log_stop, write
from riskset.engine.stopping import has_published, remove_at_exit, stop_on_signals
from riskset.errors import DataError, RisksetError
from riskset.simulation import STUDIES, Format

app = typer.Typer(
    help="Pooled logistic regression for discrete-time censoring hazards, as a DuckDB pipeline.",
    epilog="Exit status: 0 done, 2 the command or config is wrong, 3 the data break a rule, "
    "4 the model cannot be estimated, 1 anything else.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

DEFAULT_CONFIG = Path("config.yaml")

ConfigFile = Annotated[Path, typer.Argument(help="The study's YAML config.")]
ResultsFile = Annotated[Path, typer.Argument(help="The DuckDB file that a run wrote.")]
ModelFile = Annotated[Path, typer.Argument(help="A results file, or YAML with a formula and coefficients.")]
TableFile = Annotated[Path, typer.Option("--output", "-o", help="The .parquet, .csv or .csv.gz file to write.")]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a config key; may be repeated.")
]
AsOf = Annotated[str | None, typer.Option(metavar="DATE", help="End follow-up here and ignore all later data.")]
Schema = Annotated[str, typer.Option(help="The schema that holds the results.")]
ModelName = Annotated[str | None, typer.Option(help="Which of several models. Default: the first.")]


def _show(text: str) -> None:
    write(text, sys.stdout)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        _show(f"riskset {riskset.__version__}")
        raise typer.Exit


def _with_options(overrides: list[str] | None, **options: object) -> list[str]:
    return [*(overrides or []), *(f"{key}={value}" for key, value in options.items() if value)]


@app.callback()
def _before_any_command(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    pass


@app.command()
def run(
    config: ConfigFile = DEFAULT_CONFIG,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The DuckDB file for the results.")] = None,
    overrides: Overrides = None,
    as_of: AsOf = None,
    fail_on: Annotated[
        Literal["info", "warning", "error"] | None, typer.Option(help="Publish nothing on a finding this severe.")
    ] = None,
    skip_unchanged: Annotated[
        bool, typer.Option("--skip-unchanged", help="Do nothing if inputs, config and version are as last time.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as one line of JSON.")] = False,
) -> None:
    """Build risk sets, fit the model and publish the results."""
    from riskset.config.load import load_config, output_of

    study = None
    try:
        overrides = _with_options(overrides, as_of=as_of, fail_on=fail_on, skip_unchanged=skip_unchanged)
        study = load_config(config, overrides, output)
        results = riskset.run(study, output=output_of(study), progress=command_progress())
    except Exception as error:
        status = _logged(error)
        if as_json:
            # Once the data are open, a message may quote ids or cells, and schedulers keep this line.
            print(failure_as_json(status, _explained(error).problems if study is None else None))
        raise typer.Exit(status) from None
    if as_json:
        print(run_as_json(results))
    else:
        _show(run_as_text(results) + (f"\nReport: {study.report}" if study.report else ""))


@app.command()
def check(config: ConfigFile = DEFAULT_CONFIG, overrides: Overrides = None, as_of: AsOf = None) -> None:
    """Check a config and its data, and tabulate the risk sets."""
    audit = riskset.check(config, overrides=_with_options(overrides, as_of=as_of), progress=command_progress())
    _show(audit_as_text(audit))
    if audit.problems:
        raise DataError(*audit.problems)


@app.command()
def sql(config: ConfigFile = DEFAULT_CONFIG, overrides: Overrides = None, as_of: AsOf = None) -> None:
    """Print the SQL that builds a config's risk sets."""
    print(riskset.sql_of(config, overrides=_with_options(overrides, as_of=as_of)))


@app.command()
def predict(
    model: ModelFile,
    paths: Annotated[Path, typer.Argument(help="A table of id, t and the formula's columns, or a cohort's config.")],
    output: TableFile,
    name: ModelName = None,
    schema: Schema = "main",
    probability: Annotated[str | None, typer.Option(help="A column with each path's probability.")] = None,
) -> None:
    """Write hazards and pathwise products for given paths."""
    riskset.predict(model, paths, output=output, name=name, schema=schema, probability=probability)
    _show(f"Wrote {output}")


@app.command()
def likelihood(model: ModelFile, config: ConfigFile, name: ModelName = None, schema: Schema = "main") -> None:
    """Print a model's log-likelihood on a config's cohort."""
    print(riskset.log_likelihood(model, config, name=name, schema=schema))


@app.command()
def report(
    results: ResultsFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="The HTML file to write.")],
    files: Annotated[Path | None, typer.Option(help="A folder for its figures (SVG, PDF) and tables (CSV).")] = None,
    time_unit: Annotated[
        str | None, typer.Option(metavar="NAME[=LENGTH]", help="The unit of time, such as years or years=365.25.")
    ] = None,
    schema: Schema = "main",
) -> None:
    """Draw the HTML report from stored results."""
    riskset.Results(results, schema).report(output, files, time_unit)
    _show(f"Wrote {output}" + (f", and its figures and tables in {files}" if files else ""))


@app.command()
def export(
    results: ResultsFile,
    table: Annotated[str, typer.Argument(help="A result table, such as weights.")],
    output: TableFile,
    schema: Schema = "main",
) -> None:
    """Write a result table to Parquet or CSV."""
    riskset.Results(results, schema).export(table, output)
    _show(f"Wrote {output}")


@app.command(epilog="\b\n" + "\n".join(f"{name:<10} {about}" for name, about in STUDIES.items()))
def simulate(
    study: Annotated[str, typer.Argument(help="One of the studies below.")],
    folder: Annotated[Path, typer.Argument(help="Where its config and data go.")] = Path(),
    people: Annotated[int | None, typer.Option(help="How many people. Default: the study's own number.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same cohort.")] = 0,
    format: Annotated[Format | None, typer.Option(help="The data's format. Default: the study's own.")] = None,
) -> None:
    """Write a simulated study with known true coefficients."""
    _show_next_step(riskset.simulate(study, folder, people, seed, format))


@app.command()
def init(
    file: Annotated[Path | None, typer.Argument(help="A follow-up table. Default: write the demo study.")] = None,
    folder: Annotated[Path, typer.Option(help="Where the config goes.")] = Path(),
) -> None:
    """Write a starter config for a file, or the demo study."""
    _show_next_step(riskset.init(file, folder))


def _show_next_step(config: Path) -> None:
    _show(f"Wrote {config}. Look it over, then give it to `riskset run`.")


@app.command()
def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    from riskset.config.schema import Config

    print(json.dumps(Config.model_json_schema(), indent=2))


def _explained(error: BaseException) -> RisksetError:
    match error:
        case RisksetError():
            return error
        case MemoryError():
            return RisksetError("The machine ran out of memory. Set resources.memory_limit below what it has free.")
        case OSError(strerror=str(cause)):
            return RisksetError(f"{cause}: {error.filename}." if error.filename else f"{cause}.")
    frames = traceback.extract_tb(error.__traceback__)
    frame = [frame for frame in frames if frame.filename.startswith(str(Path(__file__).parents[1]))][-1]
    return RisksetError(
        f"Unexpected {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}: {error}\n"
        "This is a fault in riskset. Please report it."
    )


def _logged(error: Exception) -> int:
    """The exit status. Any but 0 promises that the earlier results stand."""
    failure = _explained(error)
    label = "warning: the results are published, but" if has_published() else "error"
    for problem in failure.problems:
        log(f"{label}: " + problem.replace("\n", "\n  "))
    return 0 if has_published() else failure.exit_status


def _status() -> int:
    try:
        app(prog_name="riskset")
    except SystemExit as exited:
        return 0 if has_published() else int(exited.code or 0)
    except Exception as error:
        return _logged(error)
    return 0


def _lend_cache_folder() -> None:
    """Without a home folder, libraries that keep a cache would warn or fail, and leave folders of their own behind."""
    folder = Path(tempfile.gettempdir(), f"riskset-cache-{uuid4().hex}")
    remove_at_exit(folder)
    for variable in ("MPLCONFIGDIR", "XDG_CACHE_HOME"):
        os.environ.setdefault(variable, str(folder))


def main() -> NoReturn:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    # Imports make many objects and little garbage, and idle BLAS threads would spin on the cores that DuckDB needs.
    gc.set_threshold(1_000_000)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    stop_on_signals(log_stop)
    if not os.access(os.path.expanduser("~"), os.W_OK):  # noqa: PTH111 (Path raises where there is no home)
        _lend_cache_folder()
    status = _status()
    with suppress(OSError):
        sys.stdout.flush()
    # Every file is closed by now, and tearing down DuckDB would only take time.
    os._exit(status)
