"""The order of censoring and events within an interval, held against simulated cohorts whose every event is known."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from pytest import approx
from scipy.special import expit
from statsmodels.duration.survfunc import SurvfuncRight

import riskset
from reference.examples import column, dated, paths, refused, run, study, tally
from riskset.errors import ConfigError, DataError

PEOPLE, END = 40_000, 3
SATURATED = {"formula": "frail * arm", "baseline": "1"}
RISK_ERROR = 0.01  # Censoring alone gives a risk an error of about 0.003.


class World:
    """The frail die sooner and leave sooner, above all in arm 1. The arm does nothing else."""

    def __init__(self):
        self.rng = np.random.default_rng(0)
        ids = np.arange(PEOPLE)
        self.people = pd.DataFrame({"id": ids, "arm": ids % 2, "frail": ids // 2 % 2})
        self.death = self.rng.exponential(1 / np.where(self.people.frail, 0.6, 0.05))
        self.leaving = np.select([self.people.frail == 0, self.people.arm == 0], [0.05, 0.15], 0.35)

    def at_boundaries(self):
        return self.rng.geometric(self.leaving).astype(float)

    def throughout(self):
        return self.rng.exponential(1 / self.leaving)

    def cohort(self, **losses):
        """Each person's first exit. An event comes before a loss at the same time."""
        times = np.array([self.death, np.full(PEOPLE, END + 0.5), *losses.values()])
        return self.people.assign(exit=times.min(axis=0), status=np.array(["died", "done", *losses])[times.argmin(0)])

    def run(self, cohort, followup=(), width=1, **sections):
        sections = {"model": SATURATED, "intervals": {"width": width, "horizon": END}, "weights": {}} | sections
        return run(cohort, followup, **sections)

    def assert_risks(self, results):
        curve = results.pandas("survival")
        truth = [(self.death <= end).mean() for end in curve.interval_end]
        assert curve.risk.tolist() == approx(truth, abs=RISK_ERROR)
        assert abs(curve.risk_unweighted.iloc[-1] - truth[-1]) > 2 * RISK_ERROR

    def assert_outcome_model(self, results):
        """Each arm's risks from the saturated model on `weights`, with either kind of weight."""
        hazards = results.query(
            """SELECT id % 2 AS arm, t, weighted_avg(outcome, weight), weighted_avg(outcome, stabilized)
            FROM weights GROUP BY ALL ORDER BY arm, t"""
        )
        risks = 1 - (1 - hazards.set_index(["arm", "t"])).groupby("arm").cumprod()
        ends = column(results, "interval_end", "survival")
        errors = risks.sub([(self.death[arm::2] <= end).mean() for arm in (0, 1) for end in ends], axis=0)
        assert errors.abs().max(axis=None) < RISK_ERROR

    def assert_truth(self, results):
        self.assert_risks(results)
        self.assert_outcome_model(results)


@pytest.fixture
def world():
    return World()


def used(results, model="censoring"):
    (row,) = [row for row in results.rows("model_fit") if row["model"] == model]
    return row["timing"], row["ties"]


def test_deaths_before_a_deadline_do_not_carry_its_weight(world):
    results = world.run(world.cohort(lost=world.at_boundaries()))
    assert used(results) == ("end", "event_first")
    world.assert_truth(results)


def test_censoring_throughout(world):
    cohort = world.cohort(lost=world.throughout())
    results = world.run(cohort, model=SATURATED | {"link": "exponential"})
    assert used(results) == ("throughout", "censoring_first")
    world.assert_risks(results)
    # A row has one weight for its whole interval, which is right only as the intervals become narrow.
    world.assert_truth(world.run(cohort, width=0.125))


def test_dropout_dated_at_the_last_visit(world):
    results = world.run(world.cohort(lost=world.at_boundaries() - 1), {"censored_exit": "last_seen"})
    assert used(results) == ("start", "censoring_first")
    world.assert_truth(results)


@pytest.mark.parametrize(("timing", "censored_exit"), [("start", "when_lost"), ("end", "last_seen")])
def test_a_timing_cannot_contradict_how_exits_are_dated(timing, censored_exit):
    config = study("id exit status; a 1 lost", {"timing": timing, "censored_exit": censored_exit})
    refused(ConfigError, config, "followup.timing", "censored_exit")


@pytest.mark.parametrize(("ties", "early"), [("event_first", 0), ("censoring_first", 0.999)])
def test_whole_intervals_under_the_tie_rule_that_made_them(world, ties, early):
    cohort = world.cohort(lost=world.at_boundaries() - early)
    cohort["exit"] = np.ceil(cohort.exit)
    results = world.run(cohort, {"ties": ties})
    assert used(results) == ("end", ties)
    world.assert_truth(results)


TWO_CAUSES = {"deadline": {"censored": ["lost"]}, "moving": {"censored": ["moved"], "link": "exponential"}}


def test_two_causes_are_ordered_by_when_they_act_and_not_as_listed(world):
    cohort, width = world.cohort(lost=world.at_boundaries(), moved=world.throughout()), 0.125
    deadline = TWO_CAUSES["deadline"] | {"eligible": "t % 8 = 0"}
    causes = (TWO_CAUSES | {"deadline": deadline}).items()
    followup = {"censored": ["lost", "moved"]}
    world.assert_truth(world.run(cohort, followup, width, causes=dict(causes)))
    one, other = (world.run(cohort[:1000], followup, width, causes=dict(own)) for own in (causes, reversed(causes)))
    assert used(one, "deadline") == used(other, "deadline") == ("end", "event_first")
    assert used(one, "moving") == used(other, "moving") == ("throughout", "censoring_first")
    assert column(other, "stabilized", "weights") == approx(column(one, "stabilized", "weights"))
    assert column(other, "risk", "survival") == approx(column(one, "risk", "survival"))
    assert other.rows("findings") == one.rows("findings")


def test_a_deadline_comes_after_censoring_throughout_also_without_events():
    cohort = tally("exit status n; 0.5 moved 4; 1 lost 2; 1 done 4")
    results = run(cohort, {"censored": ["lost", "moved"]}, causes=TWO_CAUSES)
    assert column(results, "fitted_hazard", "model_intervals", model="deadline") == approx([2 / 6])


STOPPING = {"dropout": {"censored": ["lost"]}, "stopping": {"rule": "stopped = 1"}}


def stops(people, day):
    never, later = people[["id"]].assign(day=0.0, stopped=0), people[["id"]].assign(day=day, stopped=1)
    return [dated(pd.concat([never, later]))]


def test_a_rule(world):
    stop = world.at_boundaries()
    cohort = world.cohort()
    cohort.loc[(stop < world.death) & (stop < END), "status"] = "done"  # Stopping cures, which must not show.
    results = world.run(cohort, causes=STOPPING, measurements=stops(world.people, stop))
    assert used(results, "stopping") == ("end", "event_first")
    world.assert_truth(results)


def test_a_rule_that_first_holds_after_a_gap(world):
    cohort, stop = world.cohort().assign(entry=0.0), world.at_boundaries()
    is_away = (cohort.id % 3 == 0) & (cohort.exit > 1)
    before = cohort[is_away].assign(exit=1.0, status="done")
    after = cohort[is_away & (cohort.exit > 2)].assign(entry=2.0)
    stop[is_away] += 1  # Those who are away in interval 2 decide only once, on their return.
    rows = pd.concat([cohort[~is_away], before, after])
    followup = {"gaps": "uninformative", "exit_inclusive": False}
    results = world.run(rows, followup, causes=STOPPING, measurements=stops(world.people, stop))
    stopped_on_return = set(after.id[stop[after.id] == 2])
    assert stopped_on_return <= set(results.query("SELECT id FROM risk_set WHERE t = 1 AND censored = 1").id)
    world.assert_truth(results)


def test_rows_that_are_not_eligible_keep_the_numerators_factor(world):
    cohort = world.cohort(lost=np.where(world.people.frail, world.at_boundaries(), np.inf))
    world.assert_truth(world.run(cohort, model={"formula": "arm", "eligible": "frail = 1"}))


def test_the_manuals_per_protocol_study_finds_no_effect_of_a_treatment_that_has_none(tmp_path, monkeypatch):
    rng, people, months = np.random.default_rng(0), 20_000, 6
    age, severity = rng.integers(40, 86, people), rng.normal(size=people).round(1)

    def first_month(log_odds):
        return rng.geometric(expit(log_odds))

    start, lost, died = (first_month(level + 0.6 * severity) for level in (-1.2, -3, -2.5))
    last = np.minimum(np.minimum(lost, died), months)
    who = np.repeat(np.arange(people), last)
    month = pd.Series(who).groupby(who).cumcount().to_numpy() + 1
    status = np.select([month == lost[who], month == died[who]], ["lost", "died"], "followed")
    rows = {"person_id": who, "age": age[who], "severity": severity[who], "month": month, "status": status}
    (tmp_path / "data").mkdir()
    pd.DataFrame(rows | {"treated": (month >= start[who]) * 1}).to_csv(tmp_path / "data/months.csv", index=False)
    manual = (Path(__file__).parents[1] / "docs/studies.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    results = riskset.run(yaml.safe_load(re.search(r"simulate protocol .*?```yaml\n(.*?)```", manual, re.DOTALL)[1]))

    risks = column(results, "risk", "survival_by_group", t=months)
    assert risks == approx([(died <= months).mean()] * 3, abs=0.015)
    contrasts = results.standardized_contrasts.query("reported")
    assert contrasts.risk_ratio.tolist() == approx([1, 1], abs=0.05)  # Their standard errors are about 0.02.


def test_moving_one_exit_a_little_moves_the_risk_a_little(world):
    cohort = world.cohort(lost=world.at_boundaries())[:5000]
    cohort["exit"] = np.ceil(cohort.exit)
    risks = []
    for moved in (None, "lost", "died"):
        own = cohort.copy()
        own.loc[own.index[own.status == moved][:1], "exit"] -= 0.001
        risks.append(column(world.run(own, {"ties": "censoring_first"}), "risk", "survival"))
    assert risks[1:] == [approx(risks[0], abs=0.001)] * 2


def test_whole_intervals_ask_for_the_tie_rule_and_event_first_is_kaplan_meier(world):
    cohort = world.cohort(lost=world.at_boundaries())[:2000]
    cohort["exit"] = np.ceil(cohort.exit)
    kaplan_meier = 1 - SurvfuncRight(cohort.exit, cohort.status == "died").surv_prob
    refused(DataError, study(cohort, weights={}), "followup.ties", f"{kaplan_meier[-1]:.3f}")
    assert column(world.run(cohort, {"ties": "event_first"}), "risk_unweighted", "survival") == approx(kaplan_meier[:3])


@pytest.mark.parametrize(
    ("rows", "sections"),
    [
        ("1 lost 19; 1 died 50; 1 done 50", {"weights": {}}),
        ("1 lost 20; 1 died 20; 1 done 400", {"weights": {}}),
        ("1 lost 50; 1 died 50; 1 done 50", {}),
    ],
    ids=["few exits", "the same risks", "no weights"],
)
def test_the_tie_rule_is_not_asked_for_where_it_hardly_matters(rows, sections):
    assert used(run(tally(f"exit status n; {rows}"), **sections)) == ("end", "censoring_first")


@pytest.mark.parametrize(("inside", "timing"), [(2, "end"), (3, "throughout")])
def test_nine_in_ten_exits_on_boundaries_make_a_deadline(inside, timing):
    results = run(tally(f"exit status n; 1 lost {20 - inside}; 0.5 lost {inside}; 0.5 died 5; 1 done 5"))
    assert used(results) == (timing, "event_first" if timing == "end" else "censoring_first")


def test_exits_on_and_off_boundaries_are_probably_two_causes(world):
    cohort = world.cohort(lost=np.minimum(world.at_boundaries(), world.throughout()))[:5000]
    refused(DataError, study(cohort, model=SATURATED, weights={}), "two causes", "followup.timing")
    assert used(world.run(cohort, {"timing": "throughout"}))[0] == used(run(cohort, weights={}))[0] == "throughout"


def test_an_event_after_a_dated_deviation_is_not_counted_unasked():
    cohort = "id exit status; stops 1.8 died; dies 1.2 died; stays 3 done"
    labs = [dated("id day stopped; stops 0 0; stops 1.4 1; dies 0 0; dies 1.3 1; stays 0 0")]
    config = study(cohort, causes=STOPPING, measurements=labs)
    refused(DataError, config, "1 of 2 events", "narrower", "causes.stopping.events_after_deviation")
    assert column(riskset.run(config | {"intervals": {"width": 0.5}}), "events", "cohort") == [1]
    counted = riskset.run(config, overrides=["causes.stopping.events_after_deviation=count"])
    assert (paths(counted)["stops"], column(counted, "events", "cohort")) == ("1 2", [2])
