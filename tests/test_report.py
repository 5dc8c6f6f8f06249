"""The report and its plots, drawn from real runs on small simulated cohorts."""

import csv
import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

import riskset
from riskset.config.load import load_config
from riskset.config.schema import TimeUnit
from riskset.report import PLOTS, page, wording, write_report
from riskset.report.clock import Clock
from riskset.report.plots import draw

ROOT = Path(__file__).parents[1]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
ODD_LEVELS = ["$x^2$", "<script>alert(1)</script>", "_hidden", "東京", "=SUM(A1)"]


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
        if tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self._tag = None

    def handle_data(self, data):
        if self._tag == "h2":
            self._heading = data
            self._sections[data] = ""
        elif self._tag != "style":
            self._sections[self._heading] += data
        if self._tag in ("td", "th"):
            self.rows[-1][-1] += data.replace("\N{NO-BREAK SPACE}", " ")
        if self._tag == "text":
            self.labels.append(data)

    @property
    def headings(self):
        return list(self._sections)[1:]

    def __getitem__(self, heading):
        return " ".join(self._sections[heading].split())


def report_of(results, folder, **options):
    results.report(folder / "report.html", **options)
    return Page((folder / "report.html").read_text(encoding="utf-8"))


def text_of(results, folder, plots=(), **options):
    """The report with only these figures, since they take most of the time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(page, "draw", lambda stored, name, model: draw(stored, name, model) if name in plots else None)
        return report_of(results, folder, **options)


def figures(*cells):
    return [float(text) for text in re.findall(r"-?\d[\d.]*", " ".join(cells).replace(wording.MINUS, "-"))]


def texts(figure):
    return [text.get_text() for text in figure.axes[-1].texts]


def assert_says(text, true, untrue):
    assert [phrase for phrase in true if phrase not in text] == []
    assert [phrase for phrase in untrue if phrase in text] == []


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
            "grade": np.arange(size) % 3 / 2,
        }
    )


def study(people=None, followup=None, **keys):
    columns = {"source": cohort() if people is None else people, "id": "id", "exit": "day", "status": "status"}
    statuses = {"censored": ["lost", "moved"], "event": ["died"], "other": ["completed"]}
    defaults = {"intervals": {"width": 2, "horizon": 8}, "model": {"formula": "x + arm"}}
    return riskset.run({"followup": columns | statuses | (followup or {}), **defaults, **keys})


def months(size=500):
    """A row for each of six months, in which a high marker leads to treatment, loss and death."""
    random = np.random.default_rng(2)
    marker = random.normal(size=(size, 6))
    switches = random.random((size, 6)) < 0.25 / (1 + np.exp(-marker))
    treated = (switches.cumsum(axis=1) + (random.random((size, 1)) < 0.3)) % 2
    draw = random.random((size, 6)) * np.exp(-0.4 * marker)
    status = np.select([draw < 0.05, draw < 0.13 - 0.03 * treated], ["lost", "died"], "followed")
    rows = pd.DataFrame({"marker": marker.ravel(), "treated": treated.ravel(), "status": status.ravel()})
    rows = rows.assign(id=[f"patient-{k // 6}" for k in rows.index], month=rows.index % 6 + 1)
    return rows[((status != "followed").cumsum(axis=1) - (status != "followed") == 0).ravel()]


def changing(**keys):
    followup = {"source": months(), "id": "id", "interval": "month", "status": "status", "ties": "censoring_first"}
    followup |= {"censored": "lost", "event": "died", "other": "followed"}
    treatment = {"column": "treated", "assigned": "every_interval", "formula": "marker", "baseline": "1"}
    return riskset.run({"followup": followup, "model": {"formula": "marker"}, "treatment": treatment, **keys})


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    results = changing(
        trials={"eligible": "id <> 'patient-7'", "analysis": "per_protocol", "horizon": 4},
        outcome={"formula": "treated + marker", "baseline": "t"},
        weights={"times": [2, 4]},
        time_unit="months",
    )
    return results, report_of(results, tmp_path_factory.mktemp("trials"))


@pytest.fixture(scope="module")
def strategies(tmp_path_factory):
    results = changing(
        strategies={"never": 0, "always": 1, "late": "CASE WHEN t >= 3 AND id <> 'patient-7' THEN 1 END"},
        weights={"reference": "always"},
        outcome={"baseline": "t", "link": "cloglog"},
    )
    return results, text_of(results, tmp_path_factory.mktemp("strategies"))


@pytest.fixture(scope="module")
def surveyed(tmp_path_factory):
    """Treatment at baseline whose first value is the treated one, with all that changes a label."""
    results = study(
        followup={"cluster": "family", "sampling_weight": "survey"},
        model={"formula": "x + grade"},
        treatment={"column": "arm", "treated": "a", "formula": "x + grade", "target": "overlap"},
        outcome={"formula": "arm + arm:t", "weights": "stabilized_truncated"},
        weights={"bootstrap": 5, "seed": 3, "truncate": {"bounds": [0.1, 4]}},
    )
    return results, text_of(results, tmp_path_factory.mktemp("surveyed"))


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
    folder = tmp_path_factory.mktemp("odd")
    return results, text_of(results, folder, ["survival_by_group", "forest"], files=folder / "paper"), folder / "paper"


def test_the_answer_comes_first_and_the_diagnostics_after(demo_page, trials):
    last = ["Censoring model", "Calibration of censoring", "Weights", "Methods", "Provenance"]
    assert demo_page.headings == ["Results", "Risk over time", "Sensitivity", "Findings", "Cohort", *last]
    assert f"riskset {riskset.__version__}" in demo_page["Provenance"]
    assert_says(demo_page["Findings"], ["Independent censoring", "Positivity"], ["confounding"])

    results, report = trials
    first = ["Results", "Baseline characteristics", "Risk over time", "Trials and adherence", "Findings", "Cohort"]
    treatment = ["Treatment: balance and overlap", "Treatment model: starting", "Treatment model: continuing"]
    assert report.headings == [*first, "Outcome model", *treatment, *last]
    assert_says(report["Findings"], ["confounding", *results.findings.message], [])


def test_the_answer_is_that_of_the_tables(trials):
    results, report = trials
    headings = ["Risk, % (95% CI)", "Difference, points (95% CI)", "Risk ratio (95% CI)"]
    assert report.rows[0] == ["Time (months)", "Arm", "Events", *headings]
    assert [row[:2] for row in report.rows[1:5]] == [[t, f"treated = {arm}"] for t in "24" for arm in "01"]
    assert report.rows[3][4:] == ["Reference", "Reference"]

    risk = results.standardized.query("t == 4 and level == '1'")[["risk", "conf_low", "conf_high"]]
    contrast = results.standardized_contrasts.query("t == 4").iloc[0]
    difference = contrast[["risk_difference", "difference_low", "difference_high"]]
    _, _, events, *cells = report.rows[4]
    assert int(events) == results.trials.treated_events.sum()
    assert figures(*cells[:2]) == [round(100 * share, 1) for share in [*risk.iloc[0], *difference]]
    assert figures(cells[2]) == [round(contrast[name], 2) for name in ("risk_ratio", "ratio_low", "ratio_high")]
    assert f"treated = 1{100 * risk.risk.iloc[0]:.1f}%" in report["Results"]
    assert "by 4 months, had nobody deviated or been censored" in report["Results"]

    term = results.model_coefficients.query("model == 'outcome' and term == 'treated'").iloc[0]
    assert report.rows[5] == ["Comparison", "Odds ratio (95% CI)"]
    assert figures(report.rows[6][1]) == [round(term[f"odds_ratio{end}"], 2) for end in ("", "_low", "_high")]
    assert Page(results._repr_html_()).rows[:7] == report.rows[:7]


def test_a_hazard_ratio_is_against_the_reference_of_the_risks(strategies):
    results, report = strategies
    refitted = changing(
        strategies={"always": 1, "never": 0, "late": "CASE WHEN t >= 3 AND id <> 'patient-7' THEN 1 END"},
        outcome={"baseline": "t", "link": "cloglog"},
    ).model_coefficients.set_index("term")
    assert ["Comparison", "Hazard ratio (95% CI)"] in report.rows
    shown = {row[0]: row[1] for row in report.rows}
    for level in ("never", "late"):
        expected = refitted.loc[f"strategy[{level}]", ["odds_ratio", "odds_ratio_low", "odds_ratio_high"]]
        assert figures(shown[f"{level} against always"]) == [round(value, 2) for value in expected]
    assert "strategy[always]" in results.model_coefficients.term.tolist()


def test_an_effect_that_varies_has_no_single_ratio(surveyed, tmp_path):
    assert_says(surveyed[1]["Results"], ["no single odds ratio", "lets the effect of arm vary"], ["Odds ratio"])
    results = changing(history={"dose": "sum(treated) OVER past"}, outcome={"formula": "treated + dose"})
    true = ["no single odds ratio", "no standardised risks", "treated = 1 throughout", "Weighted Kaplan"]
    assert_says(text_of(results, tmp_path)["Results"], true, ["Odds ratio", "Standardised risk"])


def test_table_one_describes_the_input(surveyed):
    people, rows = cohort(), surveyed[1].rows
    headings = next(row for row in rows if row[0] == "Characteristic")
    cells = next(row for row in rows if row[0] == "x, mean (SD)")
    for column, arm in enumerate("ba", 1):
        own = people[people.arm == arm]
        assert headings[column] == f"{arm} (n = {len(own)})"
        assert figures(cells[column])[0] == round(np.average(own.x, weights=own.survey), 2)
    assert cells[4] == cells[5]  # Overlap weights balance the model's own terms exactly.


def test_sampling_weights_are_never_called_unweighted(surveyed):
    results, report = surveyed
    assert "Unweighted" not in report.html
    assert "Sampling weights only, %" in report["Results"].replace("\N{NO-BREAK SPACE}", " ")
    legend = results.plot("survival").axes[0].get_legend()
    assert [text.get_text() for text in legend.texts] == ["Fully weighted", "Sampling weights only"]


def test_the_trials_add_up(trials):
    results, report = trials
    total = next(row for row in report.rows if row[0] == "All")
    rows = months().query("id != 'patient-7'")
    assert total[1:4] == [f"{count:,}" for count in (len(rows), (rows.treated == 0).sum(), rows.treated.sum())]
    assert int(total[-1]) + int(total[-2]) == results.trials.events.sum()


def test_numbers_at_risk_stand_under_their_times(demo, trials):
    people = pd.read_csv(ROOT / "data/people.csv", parse_dates=["enrolled_on", "left_on"])
    left = [(people.left_on > people.enrolled_on + pd.DateOffset(months=k)).sum() for k in range(6, 36, 6)]
    figure = demo.plot("survival", time_unit="years")
    assert texts(figure) == ["Number at risk", "", *(f"{count:,}" for count in [len(people), *left])]
    assert [text.get_position()[0] for text in figure.axes[0].texts[2:]] == pytest.approx(np.arange(6) / 2)
    assert figure.axes[0].get_xlabel() == "Time (years)"

    following = trials[0].adherence.query("level == '1'").set_index("t").following
    assert texts(trials[0].plot("standardized"))[-6:] == [
        "treated = 1",
        *(f"{following[t]:,}" for t in (1, 1, 2, 3, 4)),
    ]


def test_the_plots_of_a_comparison_draw_the_stored_values(strategies, surveyed):
    results = strategies[0]
    never = results.adherence.query("level == 'never'")
    adhering = 100 * (never.following / (never.following + never.deviated)).cumprod()
    assert results.plot("adherence").axes[0].lines[0].get_ydata()[::2] == pytest.approx(adhering)
    assumed = results.sensitivity.query("reported and level == 'never' and 0 < multiplier < inf")
    assert results.plot("sensitivity").axes[0].lines[1].get_ydata() == pytest.approx(100 * assumed.risk)
    late = results.standardized_contrasts.query("level == 'late'")
    axes = results.plot("contrasts").axes[1]
    assert axes.get_title("left") == "late against always"
    assert axes.lines[1].get_ydata() == pytest.approx([0, *100 * late.risk_difference])
    assert axes.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(100 * late.difference_high.max())
    weighted = results.treatment_balance.query("model == 'starting'").smd_weighted
    assert results.plot("treatment_balance").axes[1].lines[0].get_ydata()[0] == pytest.approx(weighted.iloc[0])

    results = surveyed[0]
    love = results.plot("baseline_balance")
    before = results.table_one.set_index("variable").smd_unweighted.abs().sort_values(ascending=False)
    assert texts(love) == before.index.tolist()
    assert love.axes[0].lines[0].get_xdata() == pytest.approx(before)
    heights, edges, _ = next(
        own for own in results.plot("overlap").axes[0].patches[::2] if own.get_data()[0].max() > 0
    ).get_data()
    treated = results.propensity.query("treated == 1")
    assert heights[heights > 0] == pytest.approx(100 * treated.rows / treated.rows.sum())
    assert 1 / (1 + np.exp(-edges[:-1][heights > 0])) == pytest.approx(treated.low)


def test_a_covariate_with_three_values_is_cut_at_them(surveyed):
    levels = surveyed[0].calibration.query("kind == 'group' and variable == 'grade'").level
    assert levels.tolist() == ["< 0.5", "0.5 to < 1", ">= 1"]


@pytest.mark.parametrize(
    ("intervals", "last", "dates", "unit", "ticks", "end"),
    [
        ({"width": 182.5}, 20, False, None, [0, 730, 1460, 2190, 2920, 3650], "3,650"),
        ({"width": 182.5}, 20, False, {"name": "years", "length": 365.25}, [0, 2, 4, 6, 8, 10], "10 years"),
        ({"width": 1}, 120, False, {"name": "months"}, [0, 24, 48, 72, 96, 120], "120 months"),
        ({"width": 30, "horizon": 1800}, 60, True, None, [0, 300, 600, 900, 1200, 1500, 1800], "1,800 days"),
        ({"width": "3 months"}, 40, True, None, [0, 2, 4, 6, 8, 10], "10 years"),
        ({"width": "2 weeks"}, 3, True, None, [0, 2, 4, 6], "6 weeks"),
        ({"width": "6 months"}, 2, True, {"name": "years"}, [0, 0.5, 1], "1 year"),
        ({"width": 7}, 12, True, {"name": "cycles", "length": 28}, [0, 0.5, 1, 1.5, 2, 2.5, 3], "3 cycles"),
        ({"breaks": [0, 7, 90, 365]}, 3, False, None, [0, 90, 365], "365"),
    ],
)
def test_time_is_marked_at_round_values(intervals, last, dates, unit, ticks, end):
    config = load_config({"followup": {"source": "a.csv", "exit": "day", "status": "status"}, "intervals": intervals})
    clock = Clock.of(config, 1, last, dates, unit and TimeUnit(**unit))
    assert clock.ticks(8) == pytest.approx(ticks)
    assert clock.words(clock.end(last)) == end


def test_rows_numbered_from_0_start_at_time_0():
    config = load_config({"followup": {"source": "a.csv", "id": "id", "interval": "t", "status": "status"}})
    assert Clock.of(config, 0, 5, False, None).span(0, 5) == (0, 6)


@pytest.mark.parametrize(("unit", "words"), [("cycles", "Give its length"), ("years=0", "above 0"), ("a=b", "length")])
def test_a_unit_that_cannot_be_used_is_refused(demo, unit, words):
    with pytest.raises(riskset.ConfigError, match=words):
        demo.plot("survival", time_unit=unit)


def test_figures_and_tables_are_saved_under_the_names_in_their_captions(odd):
    _, report, folder = odd
    named = set(re.findall('class="file">(.*?)<', report.html))
    assert {file.stem for file in folder.iterdir()} == named >= {"survival_by_group", "risks", "forest-censoring"}
    assert len(list(folder.glob("*.svg"))) == len(list(folder.glob("*.pdf"))) == report.tags.count("svg")
    assert set(ODD_LEVELS) <= {text.text for text in ElementTree.parse(folder / "survival_by_group.svg").iter()}
    drawn = (folder / "survival_by_group.pdf").read_bytes()
    assert (drawn[:5], b"/FontFile2" in drawn, b"/Type3" in drawn) == (b"%PDF-", True, False)
    with (folder / "risks.csv").open(encoding="utf-8-sig", newline="") as file:
        saved = list(csv.reader(file))
    assert saved == [
        [cell.replace("=SUM(A1)", "'=SUM(A1)") for cell in row] for row in report.rows[: len(ODD_LEVELS) + 2]
    ]


def test_saved_tables_replace_no_input(tmp_path):
    cohort().to_csv(tmp_path / "risks.csv")
    with pytest.raises(riskset.ConfigError, match="is an input"):
        text_of(study(tmp_path / "risks.csv", weights={}), tmp_path, files=tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["risks.csv"]


def test_numbers_are_those_of_the_input_and_the_tables(demo, demo_page):
    outcomes = pd.read_csv(ROOT / "data/people.csv").outcome
    assert f"{len(outcomes):,} people in" in demo_page["Cohort"]
    assert f"{(outcomes == 'lost').sum():,} censored" in demo_page["Cohort"]
    assert f"{(outcomes == 'died').sum():,} with an outcome event" in demo_page["Cohort"]

    cells = {row[0]: row[1:] for row in demo_page.rows if row}
    for term in demo.rows("coefficients"):
        columns = ["estimate", "std_error", "odds_ratio", "odds_ratio_low", "odds_ratio_high"]
        assert figures(*cells[term["term"]][:3]) == pytest.approx([term[name] for name in columns], 0.005, 0.005)


def test_it_needs_no_other_file(demo_page):
    assert demo_page.tags.count("svg") == 13
    assert not {"script", "link", "img", "image", "iframe"} & set(demo_page.tags)
    ids = [value for name, value in demo_page.attributes if name == "id"]
    targets = [value for name, value in demo_page.attributes if name.endswith(("href", "src"))]
    targets += re.findall(r"url\((.*?)\)", demo_page.html)
    assert len(ids) == len(set(ids))
    assert set(targets) <= {f"#{name}" for name in ids}


def test_the_same_results_give_the_same_bytes_whatever_the_users_style(demo, tmp_path):
    before = text_of(demo, tmp_path, ["survival"]).html
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        assert text_of(demo, tmp_path, ["survival"]).html == before
        assert matplotlib.rcParams["font.size"] == 30


def test_it_holds_no_id_even_from_users_sql(odd, trials, strategies):
    assert "patient-" not in odd[1].html + trials[1].html + strategies[1].html


def test_users_text_stays_text(odd):
    report = odd[1]
    assert "script" not in report.tags
    assert set(ODD_LEVELS) <= set(report.labels)
    assert "site[<script>alert(1)</script>]" in [row[0] for row in report.rows if row]


def test_an_exact_limit_is_shown_as_one(odd):
    report = odd[1]
    assert ["site[東京]", f"{wording.MINUS}∞", wording.ABSENT, "0.00", wording.ABSENT] in report.rows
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
        "the same baseline and regimen.",
        "on exact exit times",
    ]:
        assert phrase in demo_page["Methods"]
    assert not re.search("Firth|bootstrap|sampling|missing|eligib|exact limit|gap|treatment", demo_page["Methods"])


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
            ["at 1.5, 4 and 8", "was left out", "last seen", "Firth", "baseline t", "missing value", "vely at 7,"],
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
                "each cluster of family",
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
                "baseline and arm for “move”, and otherwise no covariates",
                "over the causes",
            ],
            ["The hazard of censoring"],
        ),
    ],
)
def test_the_methods_follow_the_config(keys, true, untrue, tmp_path):
    assert_says(text_of(study(**keys), tmp_path)["Methods"], true, untrue)


def test_the_methods_of_a_comparison(trials, strategies, surveyed):
    assert_says(
        trials[1]["Methods"],
        [
            "(6 trials,",
            "at most 4 intervals",
            "per protocol",
            "after the trial\N{RIGHT SINGLE QUOTATION MARK}s first",
            "stabilised and not trunc",
        ],
        ["Kaplan", "intention", "cloning", "bootstrap", "sensitivity"],
    )
    assert_says(
        strategies[1]["Methods"],
        ["3 strategies (never, always and late)", "first interval was modelled", "complementary log-log", "Kaplan"],
        ["trial", "numerator the chance", "overlap", "sampling"],
    )
    assert_says(
        surveyed[1]["Methods"],
        ["first value of arm", "overlap weights", "weights were truncated at 0.1 and 4", "5 bootstrap", "limits use t"],
        ["not truncated", "numerator the chance", "continuing", "each person a Poisson"],
    )


def test_a_comparison_without_censoring_has_no_censoring_sections(tmp_path):
    followup = {"censored": [], "other": ["completed", "lost", "moved"]}
    treatment = {"column": "arm", "formula": "x", "target": "treated"}
    report = text_of(study(followup=followup, model={}, treatment=treatment), tmp_path)
    assert [heading for heading in report.headings if "ensoring" in heading] == []
    assert_says(report["Results"], ["Weighted for treatment;", "that of the treated"], ["censor"])
    assert_says(report["Methods"], ["stand for the treated", "Nobody was censored"], ["censoring weight", "multiples"])


def test_alternative_models_are_compared(tmp_path):
    results = study(models={"full": {}, "small": {"formula": "arm", "link": "cloglog"}})
    report = text_of(results, tmp_path)
    assert report.headings[0] == "Censoring model: full"
    assert all(f"{model['aic']:,.1f}" in report["Censoring model: full"] for model in results.rows("comparison"))
    assert "Hazard ratio" in results.plot("forest", model="small").axes[0].get_title("left")
    with pytest.raises(riskset.ConfigError, match="Did you mean 'small'"):
        results.plot("forest", model="smal")


def test_a_run_without_censoring_covariates_or_weights(tmp_path):
    results = study(cohort(20).assign(status="completed"), model={})
    report = report_of(results, tmp_path)
    assert report.headings == ["Findings", "Cohort", "Methods", "Provenance"]
    assert report["Methods"].endswith("Nobody was censored, so there was no model of censoring.")
    with pytest.raises(riskset.ConfigError, match="needs a weights section"):
        results.plot("weights")
    with pytest.raises(riskset.ConfigError, match="Did you mean 'hazards'"):
        results.plot("hazard")


def test_many_intervals_and_levels_stay_small(tmp_path):
    people = cohort(3000).assign(clinic=lambda people: "c" + (people.family % 50).astype(str))
    results = study(
        people, intervals={"width": 0.005, "horizon": 9}, model={"formula": "x + clinic", "baseline": "t"}, weights={}
    )
    report = text_of(results, tmp_path, ["survival", "hazards", "forest", "weights", "risk_sets"])
    assert len(results.rows("intervals")) == 1800
    assert len(report.html.encode()) < 350_000
    assert "Odds ratio, with 95% limits (the 36 strongest of 50)" in report.labels


def test_plots_draw_the_stored_values(demo):
    survival, intervals = demo.survival.sort_values("t"), demo.intervals.sort_values("t")
    weighted, unweighted = demo.plot("survival").axes[0].lines
    assert weighted.get_xdata() == pytest.approx(range(0, 37, 3))
    assert weighted.get_ydata() == pytest.approx([0, *100 * survival.risk])
    assert unweighted.get_ydata() == pytest.approx([0, *100 * survival.risk_unweighted])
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
    for line, name in zip(axes.lines, ["smd_unweighted", "smd_weighted"], strict=True):
        assert line.get_xdata() == pytest.approx([abs(np.average(own[name], weights=own.at_risk)) for own in expected])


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


def test_the_command_saves_files_and_imports_no_more_than_it_needs(demo, tmp_path):
    script = (
        "import sys, riskset.report; from riskset.cli.commands import app; assert 'matplotlib' not in sys.modules;"
        "from riskset.report import page; draw = page.draw;"
        "page.draw = lambda stored, name, model: draw(stored, name, model) if name == 'survival' else None;"
        "app(sys.argv[1:], standalone_mode=False);"
        "print([name for name in ('pandas', 'matplotlib.pyplot', 'numba') if name in sys.modules])"
    )
    options = ["-o", tmp_path / "r.html", "--files", tmp_path / "paper", "--time-unit", "terms=6 months"]
    done = subprocess.run([sys.executable, "-c", script, "report", demo.path, *options], capture_output=True, text=True)
    assert (done.stdout.splitlines()[-1:], done.returncode) == (["[]"], 0), done.stderr
    assert "Time (terms)" in (tmp_path / "paper/survival.svg").read_text(encoding="utf-8")
    assert (tmp_path / "paper/risks.csv").read_text(encoding="utf-8-sig").splitlines()[1].startswith("6,dolutegravir,")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (wording.number(1234567.8), "1,234,568"),
        (wording.figure(0.5), "0.500"),
        (wording.figure(99.97), "100"),
        (wording.ratio(1.00042, 1.00012, 1.00072), "1.0004 (1.0001 to 1.0007)"),
        (wording.ratio(0.05, 0.004, 0.6), "0.050 (0.004 to 0.600)"),
        (wording.points(0.00034), "0.034"),
        (wording.points(0.175, 0.149, 0.205), "17.5 (14.9 to 20.5)"),
        (wording.fixed(-0.01, 1), "0.0"),
        (wording.p_value(0.0004), "<0.001"),
        (wording.shortened("hospital\nnumber 17", 11), "hospi…er 17"),
    ],
)
def test_wording(text, expected):
    assert text == expected


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_it_renders_in_a_browser(demo_page, trials, tmp_path):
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
    both = demo_page.html + trials[1].html
    file.write_text(re.sub("<meta http-equiv.*>", "", both) + measure, encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    flags += "--disable-component-update --disable-sync --window-size=1000,800 --dump-dom"
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [CHROMIUM, *flags.split(), *as_root, f"--user-data-dir={tmp_path / 'profile'}", file.as_uri()]

    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    assert re.findall("<title>(.*?)</title>", shown)[0] == f"{both.count('<svg')} plots, 0 too wide, cut off: []"
