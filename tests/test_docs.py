"""The manual's examples run and print what it says, and its references are complete.

A page's blocks run in order, in a folder that holds the demo. A block whose fence names a file is saved as that file,
other YAML replaces sections of the demo's config and is run, and a `text` block is output of the block before it.
"""

import io
import re
import shlex
import shutil
from contextlib import redirect_stdout
from pathlib import Path
from typing import get_args

import duckdb
import pytest
import yaml

import riskset
from commands import invoke
from riskset.config.analysis import MOST_REPLICATES, Cause, Diagnostics, Model, Truncation, Weights
from riskset.config.comparison import MOST_STRATEGIES, Outcome, Treatment, Trials
from riskset.config.schema import Config, Resources, Severity
from riskset.config.source import Sourced
from riskset.config.study import Followup, Intervals, Measurements, Records
from riskset.diagnostics.accounting import REASONS
from riskset.glm.fit import MOST_SUMS_BY_INTERVAL
from riskset.plan.formula import MOST_TERMS
from riskset.plan.grid import MOST_INTERVALS
from riskset.plan.models import MOST_PARAMETERS
from riskset.risksets.factors import MOST_LEVELS
from riskset.risksets.risk_sets import MOST_GROUPS
from riskset.store.catalogue import catalogue

ROOT = Path(__file__).parents[1]
DEMO = yaml.safe_load((ROOT / "config.yaml").read_text())
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def section(page, heading):
    return (ROOT / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]


def rows(text):
    """The other cells of each table row that starts with code."""
    return {key: cells.split(" | ") for key, cells in re.findall(r"^\| `([^`]+)` \| (.*) \|$", text, re.MULTILINE)}


class Reader:
    """Follows a page in the working directory. Each language's method returns what the block printed."""

    def __init__(self):
        self.names = {}

    def sh(self, code):
        printed = ""
        for line in code.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            if program == "make":
                assert f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text()
            elif program != "pip":
                assert program == "riskset"
                done = invoke(Path.cwd(), *arguments)
                assert done.returncode == 0, done.stderr
                printed += done.stdout
        return printed

    def yaml(self, code):
        riskset.run(DEMO | yaml.safe_load(code))

    def python(self, code):
        with redirect_stdout(io.StringIO()) as printed:
            exec(code, self.names)
        return printed.getvalue()

    def sql(self, code):
        if not Path(DEMO["output"]).exists():
            riskset.run(DEMO)
        with duckdb.connect(DEMO["output"], read_only=True) as client:
            answer = client.sql(code).df()
        assert len(answer), code
        return answer.to_string(index=False)


def lines(text):
    return [line.split() for line in text.splitlines() if line.strip() not in ("", "...")]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def demo(folder):
    shutil.copytree(ROOT / "data", folder / "data")
    shutil.copy(ROOT / "config.yaml", folder)


def follow(page):
    reader, printed = Reader(), ""
    for language, file, code in FENCE.findall((ROOT / page).read_text()):
        if file:
            Path(file).write_text(code)
        elif language == "text":
            assert [line for line in lines(printed) if line in lines(code)] == lines(code), printed
        elif language != "r":
            printed = getattr(reader, language)(code)


def test_tutorial_from_an_empty_folder(folder):
    follow("docs/tutorial.md")

    assert all((folder / name).stat().st_size for name in ("report.html", "curve.csv", "curve.png"))


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(
            f"docs/{name}.md"
            for name in ("config", "tables", "models", "weights", "comparisons", "trials", "prediction", "from-r")
        ),
    ],
)
def test_examples(page, demo):
    follow(page)


def test_formulas_give_the_terms_listed(demo):
    listed = rows(section("docs/config.md", "`model`").split("### Formulas")[1])
    models = {f"m{k}": {"formula": formula} for k, formula in enumerate(listed)}
    terms = riskset.run(DEMO | {"models": models, "weights": None}).model_coefficients.groupby("model").term.agg(set)

    assert len(terms) == len(listed) > 10
    for model, (_, names) in zip(models, listed.values(), strict=True):
        assert set(re.findall("`(.+?)`", names)) <= terms[model]


SECTIONS = {
    "followup": Followup,
    "intervals": Intervals,
    "measurements": Measurements,
    "records": Records,
    "model": Model,
    "causes": Cause,
    "weights": Weights,
    "treatment": Treatment,
    "trials": Trials,
    "outcome": Outcome,
    "diagnostics": Diagnostics,
    "resources": Resources,
}


@pytest.mark.parametrize("name", [None, *SECTIONS])
def test_every_key_is_listed_with_its_default_and_choices(name):
    text = section("docs/config.md", f"`{name}`" if name else "Top level")
    listed = rows(text.split("| key | default | meaning |")[1].split("\n\n")[0])
    fields = {field.alias or key: field for key, field in SECTIONS.get(name, Config).model_fields.items()}
    elsewhere = {
        None: [key for key in fields if f"\n## `{key}`\n" in (ROOT / "docs/config.md").read_text()],
        "causes": Model.model_fields,
    }.get(name, rows(section("docs/inputs.md", "Keys beside `source`")).keys() & Sourced.model_fields.keys())
    if name == "weights":
        fields |= {f"truncate.{key}": field for key, field in Truncation.model_fields.items()}

    assert listed.keys() == fields.keys() - set(elsewhere)
    for key, (default, meaning) in listed.items():
        field = fields[key]
        assert (default == "required") == field.is_required(), key
        if not field.is_required() and field.default is not None:
            assert yaml.safe_load(default.strip("`")) == field.default, key
        for choice in re.findall(r"'(\w+)'", "".join(re.findall(r"Literal\[.*?\]", str(field.annotation)))):
            assert f"`{choice}`" in default + meaning, key


def test_limits_are_those_of_the_code():
    stated = re.findall(r"([\d,]+) \|$", section("docs/config.md", "Limits"), re.MULTILINE)
    limits = MOST_INTERVALS, MOST_PARAMETERS, MOST_TERMS, MOST_LEVELS, MOST_SUMS_BY_INTERVAL, MOST_GROUPS

    assert stated == [f"{limit:,}" for limit in (*limits, MOST_STRATEGIES, MOST_REPLICATES)]


def test_every_table_and_reason_is_listed():
    listed = rows((ROOT / "docs/tables.md").read_text().split("\n## Findings\n")[0])

    assert listed.keys() == {name for name in catalogue() if not name.startswith("model_")} | REASONS.keys()


def test_every_finding_is_listed_with_its_severities():
    source = "".join(file.read_text() for file in (ROOT / "pipeline").rglob("*.py"))
    calls = re.findall(r'\bFinding\(\s*("\w+"(?: if .*? else "\w+")?),\s*"(\w+)"', source)
    raised = {}
    for severity, code in calls:
        raised.setdefault(code, set()).update(word for word in get_args(Severity) if f'"{word}"' in severity)
    listed = rows(section("docs/tables.md", "Findings"))

    assert len(calls) == len(re.findall(r"(?<!class )\bFinding\(", source))
    assert {code: set(re.findall(r"(?:^|; )(\w+)", cells[0])) for code, cells in listed.items()} == raised


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", FENCE.sub("", page.read_text())):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_readme_lists_every_page():
    listed = re.findall(r"\(docs/([\w-]+\.md)\)", section("README.md", "Manual"))

    assert sorted(listed) == sorted(page.name for page in ROOT.glob("docs/*.md"))
