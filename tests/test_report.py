"""The report and its plots, drawn from real runs on small simulated cohorts."""

import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest

import riskset
from riskset.report import PLOTS, page, wording, write_report

ROOT = Path(__file__).parents[1]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
ODD_LEVELS = ["$x^2$", "<script>alert(1)</script>", "_hidden", "東京"]


class Page(HTMLParser):
    """A report's tags, and its text by section heading."""

    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.attributes, self.rows, self.labels = html, [], [], [], []
        self._sections, self._heading, self._tag = {"": ""}, "", None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes
        self._tag = tag
        if tag == "tr":
            self.rows.append([])

    def handle_endtag(self, tag):
        self._tag = None

    def handle_data(self, data):
        if self._tag == "h2":
            self._heading = data
            self._sections[data] = ""
        elif self._tag != "style":
            self._sections[self._heading] += data
        if self._tag == "td":
            self.rows[-1].append(data)
        if self._tag == "text":
            self.labels.append(data)

    @property
    def headings(self):
        return list(self._sections)[1:]

    def __getitem__(self, heading):
        return " ".join(self._sections[heading].split())


def report_of(results, folder):
    results.report(folder / "report.html")
    return Page((folder / "report.html").read_text(encoding="utf-8"))


def cohort(size=600):
    random = np.random.default_rng(1)
    x = random.normal(size=size)
    times = random.exponential([15 * np.exp(-0.5 * x), np.full(size, 25), np.full(size, 20), np.full(size, 8)])
    return pd.DataFrame(
        {
            "id": [f"patient-{number}" for number in range(size)],
            "family": np.arange(size) // 2,
            "day": times.min(axis=0).round(2) + 0.01,
            "status": np.array(["lost", "moved", "died", "completed"])[times.argmin(axis=0)],
            "x": x,
            "arm": random.choice(["a", "b"], size),
            "survey": random.uniform(1, 3, size),
        }
    )


def study(people=None, followup=None, **keys):
    columns = {"source": cohort() if people is None else people, "id": "id", "exit": "day", "status": "status"}
    statuses = {"censored": ["lost", "moved"], "event": ["died"], "other": ["completed"]}
    defaults = {"intervals": {"width": 2, "horizon": 8}, "model": {"formula": "x + arm"}}
    return riskset.run({"followup": columns | statuses | (followup or {}), **defaults, **keys})


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return riskset.run(ROOT / "config.yaml", output=tmp_path_factory.mktemp("demo") / "results.duckdb")


@pytest.fixture(scope="module")
def demo_page(demo):
    return report_of(demo, demo.path.parent)


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """Awkward labels, a level in which nobody is censored, and SQL that names a person."""
    people = cohort()
    people["site"] = np.resize(ODD_LEVELS, len(people))
    people.loc[(people.site == "東京") & people.status.isin(["lost", "moved"]), "status"] = "completed"
    people.loc[7, "status"] = "completed"
    results = study(
        people,
        history={"z": "CASE WHEN id = 'patient-5' THEN 0 ELSE x END"},
        model={"formula": "z + site", "eligible": "id <> 'patient-7'"},
        weights={"by": "site"},
    )
    return results, report_of(results, tmp_path_factory.mktemp("odd"))


def test_findings_come_first_and_provenance_last(demo, demo_page):
    middle = ["Cohort", "Censoring model", "Calibration", "Weights and balance", "Risk of the outcome", "Methods"]
    assert demo_page.headings == ["Findings", *middle, "Provenance"]
    assert all(finding["message"] in demo_page["Findings"] for finding in demo.rows("findings"))
    assert all(word in demo_page["Findings"] for word in ("Independence", "Nothing unmeasured", "Positivity"))
    assert f"riskset {riskset.__version__}" in demo_page["Provenance"]


def test_numbers_are_those_of_the_input_and_the_tables(demo, demo_page):
    outcomes = pd.read_csv(ROOT / "data/people.csv").outcome
    assert f"{len(outcomes):,} people in" in demo_page["Cohort"]
    assert f"{(outcomes == 'lost').sum():,} censored" in demo_page["Cohort"]
    assert f"{(outcomes == 'died').sum():,} with an outcome event" in demo_page["Cohort"]

    cells = {row[0]: row[1:] for row in demo_page.rows if row}
    for term in demo.rows("coefficients"):
        shown = re.findall(r"-?[\d.]+", " ".join(cells[term["term"]][:4]).replace(wording.MINUS, "-"))
        columns = ["estimate", "std_error", "odds_ratio", "odds_ratio_low", "odds_ratio_high"]
        assert list(map(float, shown)) == pytest.approx([term[column] for column in columns], rel=0.005)


def test_it_needs_no_other_file(demo_page):
    assert demo_page.tags.count("svg") == len(PLOTS)
    assert not {"script", "link", "img", "image", "iframe"} & set(demo_page.tags)
    ids = [value for name, value in demo_page.attributes if name == "id"]
    targets = [value for name, value in demo_page.attributes if name.endswith(("href", "src"))]
    targets += re.findall(r"url\((.*?)\)", demo_page.html)
    assert len(ids) == len(set(ids))
    assert set(targets) <= {f"#{name}" for name in ids}


def test_the_same_results_give_the_same_bytes_whatever_the_users_style(demo, demo_page, tmp_path):
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        assert report_of(demo, tmp_path).html == demo_page.html
        assert matplotlib.rcParams["font.size"] == 30


def test_it_holds_no_id_even_from_users_sql(odd):
    assert "patient-" not in odd[1].html


def test_users_text_stays_text(odd):
    _, report = odd
    assert "script" not in report.tags
    assert set(ODD_LEVELS) <= set(report.labels)
    assert "site[<script>alert(1)</script>]" in [row[0] for row in report.rows if row]


def test_an_exact_limit_is_shown_as_one(odd):
    _, report = odd
    assert ["site[東京]", f"{wording.MINUS}∞", wording.ABSENT, "0", wording.ABSENT, wording.ABSENT] in report.rows
    assert "0: at an exact limit" in report.labels
    assert "took its exact limit" in report["Methods"]
    assert "eligibility condition" in report["Methods"]


def test_the_demos_methods(demo_page):
    for phrase in [
        "intervals of 3 months, up to 36 months.",
        "status “lost” counted as censoring",
        "stayed in the risk set as uncensored",
        "pooled logistic regression, with one intercept per interval",
        "clustered by person",
        "a model of time and regimen.",
        "on exact exit times",
    ]:
        assert phrase in demo_page["Methods"]
    assert not re.search("Firth|bootstrap|sampling|missing|eligib|exact limit|gap", demo_page["Methods"])


@pytest.mark.parametrize(
    ("keys", "true", "untrue"),
    [
        (
            {
                "followup": {"ties": "event_first", "censored_exit": "last_seen"},
                "intervals": {"breaks": [0, 1.5, 4, 8]},
                "model": {"formula": "x", "penalty": "firth", "baseline": "t", "missing": "drop"},
                "as_of": 7,
            },
            ["at 0, 1.5, 4 and 8", "was left out", "last seen", "Firth", "baseline t", "missing value", "vely at 7,"],
            ["sandwich", "stayed in the risk set", "weight", "moment of censoring"],
        ),
        (
            {
                "followup": {
                    "cluster": "family",
                    "sampling_weight": "survey",
                    "event": ["died", "completed"],
                    "other": [],
                },
                "model": {"formula": "x", "link": "exponential"},
                "weights": {"bootstrap": 5, "seed": 3, "truncate": {"bounds": [0.5, 4]}},
            },
            [
                "exponential",
                "by family",
                "G = 300",
                "weight survey",
                "Aalen",
                "5 bootstrap",
                "every cluster",
                "0.5 and 4",
            ],
            ["logistic", "by person", "Kaplan", "at percentiles"],
        ),
        (
            {
                "causes": {
                    "dropout": {"censored": "lost"},
                    "move": {"censored": "moved", "link": "cloglog", "numerator": "arm"},
                },
                "weights": {},
            },
            [
                "order dropout and move",
                "“lost”) was modelled by pooled logistic",
                "“moved”) was modelled by pooled compl",
                "time and arm for “move”, and otherwise of time alone",
                "over the causes",
            ],
            ["The hazard of censoring"],
        ),
    ],
)
def test_the_methods_follow_the_config(keys, true, untrue, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "draw", lambda *_: None)
    methods = report_of(study(**keys), tmp_path)["Methods"]
    assert [phrase for phrase in true if phrase not in methods] == []
    assert [phrase for phrase in untrue if phrase in methods] == []


def test_alternative_models_are_compared(tmp_path):
    results = study(models={"full": {}, "small": {"formula": "arm", "link": "cloglog"}})
    report = report_of(results, tmp_path)
    assert "Censoring model: full" in report.headings
    assert all(f"{model['aic']:,.1f}" in report["Model comparison"] for model in results.rows("comparison"))
    assert "Hazard ratio" in results.plot("forest", model="small").axes[0].get_title("left")
    with pytest.raises(riskset.ConfigError, match="Did you mean 'small'"):
        results.plot("forest", model="smal")


def test_a_run_without_censoring_covariates_or_weights(tmp_path):
    results = study(cohort(20).assign(status="completed"), model={})
    report = report_of(results, tmp_path)
    assert report.headings == ["Findings", "Cohort", "Censoring model", "Methods", "Provenance"]
    assert report["Methods"].endswith("no covariates. Nobody was censored, so every hazard is 0.")
    with pytest.raises(riskset.ConfigError, match="needs a weights section"):
        results.plot("weights")
    with pytest.raises(riskset.ConfigError, match="Did you mean 'hazards'"):
        results.plot("hazard")


def test_many_intervals_and_levels_stay_small(tmp_path):
    people = cohort(3000).assign(clinic=lambda people: "c" + (people.family % 50).astype(str))
    results = study(
        people, intervals={"width": 0.005, "horizon": 9}, model={"formula": "x + clinic", "baseline": "t"}, weights={}
    )
    report = report_of(results, tmp_path)
    assert len(results.rows("intervals")) == 1800
    assert len(report.html.encode()) < 600_000
    assert "Odds ratio, with 95% limits (the 36 strongest of 50)" in report.labels


def test_plots_draw_the_stored_values(demo):
    survival, intervals = demo.survival.sort_values("t"), demo.intervals.sort_values("t")
    weighted, unweighted = demo.plot("survival").axes[0].lines
    assert weighted.get_xdata() == pytest.approx(range(0, 37, 3))
    assert weighted.get_ydata() == pytest.approx([0, *survival.risk])
    assert unweighted.get_ydata() == pytest.approx([0, *survival.risk_unweighted])
    assert demo.plot("risk_sets").axes[0].lines[0].get_ydata()[::2] == pytest.approx(intervals.at_risk)
    assert demo.plot("hazards").axes[0].lines[1].get_ydata() == pytest.approx(intervals.censored / intervals.at_risk)

    forest, covariates = demo.plot("forest").axes[0], demo.coefficients.query("role == 'covariate'")
    assert [label.get_text() for label in forest.texts] == covariates.term.tolist()
    assert forest.lines[1].get_xdata() == pytest.approx(np.exp(covariates.estimate))


def test_pooled_hazards_count_the_intervals_in_which_nobody_was_censored():
    people = cohort()
    results = study(people, intervals={"width": 0.01, "horizon": 2.4}, model={})
    starts, censored = np.arange(240), people.status.isin(["lost", "moved"])
    hundredths = (100 * people.day).round().to_numpy()
    at_risk = (hundredths > starts[:, None]).sum(axis=1)
    lost = (hundredths[censored] == starts[:, None] + 1).sum(axis=1)
    assert (lost == 0).any()
    observed = results.plot("hazards").axes[0].lines[1].get_ydata()
    assert observed == pytest.approx(lost.reshape(60, 4).sum(axis=1) / at_risk.reshape(60, 4).sum(axis=1))


def test_balance_is_averaged_by_the_size_of_the_risk_sets(demo):
    rows = demo.balance.merge(demo.intervals, on="t")
    axes = demo.plot("balance").axes[0]
    expected = [rows[rows.variable == label.get_text()] for label in axes.texts]
    assert len(expected) == rows.variable.nunique()
    for line, name in zip(axes.lines[1:], ["smd_unweighted", "smd_weighted"], strict=True):
        assert line.get_xdata() == pytest.approx([np.average(own[name], weights=own.at_risk) for own in expected])


def test_the_manual_lists_every_plot():
    assert tuple(re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/report.md").read_text(), flags=re.MULTILINE)) == PLOTS


def test_it_replaces_nothing_but_a_report(demo, tmp_path):
    data, alias = tmp_path / "people.csv", tmp_path / "alias.html"
    data.write_text("id\n1\n")
    alias.symlink_to(demo.path)
    for file in (data, alias, demo.path):
        with pytest.raises(riskset.ConfigError, match="cannot be written"):
            write_report(demo, file)
    assert data.read_text() == "id\n1\n"
    assert demo.rows("fit")


def test_a_failure_leaves_the_earlier_report(demo, tmp_path, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    (tmp_path / "report.html").write_text("earlier")
    monkeypatch.setattr(page, "draw", interrupted)
    with pytest.raises(KeyboardInterrupt):
        demo.report(tmp_path / "report.html")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_drawing_imports_no_more_than_it_needs(demo, tmp_path):
    script = (
        "import sys, riskset.report; assert 'matplotlib' not in sys.modules;"
        "riskset.open(sys.argv[1]).report(sys.argv[2]);"
        "print([name for name in ('pandas', 'matplotlib.pyplot', 'numba') if name in sys.modules])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, demo.path, tmp_path / "r.html"], capture_output=True, text=True
    )
    assert (done.stdout.strip(), done.returncode) == ("[]", 0), done.stderr


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (wording.number(1234567.8), "1,234,568"),
        (wording.figure(0.5), "0.500"),
        (wording.figure(99.97), "100"),
        (wording.ratio(1.00042, 0.0001), "1.0004"),
        (wording.percent(0.00034), "0.034%"),
        (wording.fixed(-0.01, 1), "0.0"),
        (wording.p_value(0.0004), "<0.001"),
        (wording.shortened("hospital\nnumber 17", 11), "hospi…er 17"),
    ],
)
def test_wording(text, expected):
    assert text == expected


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_it_renders_in_a_browser(demo_page, tmp_path):
    # The report's own policy forbids scripts, so the copy that measures itself goes without.
    measure = """<script>
    const outside = (inner, outer) => inner.left < outer.left - 1 || inner.right > outer.right + 1
        || inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1;
    const box = element => element.getBoundingClientRect();
    const drawn = [...document.querySelectorAll("svg")].filter(plot => box(plot).height > 100);
    const cut = [...document.querySelectorAll("text")].filter(text => outside(box(text), box(text.ownerSVGElement)));
    const wide = [...document.querySelectorAll("html, .table")].filter(part => part.scrollWidth > part.clientWidth);
    document.title = `${drawn.length} plots, ${wide.length} too wide, cut off: [${cut.map(text => text.textContent)}]`;
    </script>"""
    file = tmp_path / "measured.html"
    file.write_text(re.sub("<meta http-equiv.*>", "", demo_page.html) + measure, encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    flags += "--disable-component-update --disable-sync --window-size=1000,800 --dump-dom"
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [CHROMIUM, *flags.split(), *as_root, f"--user-data-dir={tmp_path / 'profile'}", file.as_uri()]

    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    assert re.findall("<title>(.*?)</title>", shown) == [f"{len(PLOTS)} plots, 0 too wide, cut off: []"]
