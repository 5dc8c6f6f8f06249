"""The compiled loops: their cache, and the same results when Python runs them and checks every index."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from riskset.fits.wald import chi_square_tail
from scipy import stats

import riskset
from riskset.glm.compiled import Compiled
from riskset.glm.quantiles import quantiles

SCRIPT = """
import sys, numpy as np
from riskset.weights.distribution import _multiply_along
products = np.empty(3)
_multiply_along(np.array([1, 2]), np.array([0, 2, 3]), np.array([2.0, 3.0, 5.0]), products)
print(products.tolist(), "numba" in sys.modules)
"""


def multiply_in_a_new_process(cache):
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    return subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True).strip()


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME")
def test_a_loop_is_compiled_once_and_again_if_its_file_is_damaged(tmp_path):
    assert multiply_in_a_new_process(tmp_path) == "[2.0, 6.0, 5.0] True"
    assert multiply_in_a_new_process(tmp_path) == "[2.0, 6.0, 5.0] False"
    (file,) = (tmp_path / "riskset").iterdir()
    file.write_bytes(file.read_bytes()[:-100])
    assert multiply_in_a_new_process(tmp_path) == "[2.0, 6.0, 5.0] True"


def test_a_cache_that_cannot_be_written_is_no_obstacle(tmp_path):
    (tmp_path / "file").touch()
    assert multiply_in_a_new_process(tmp_path / "file").startswith("[2.0, 6.0, 5.0]")


@pytest.mark.parametrize("model", [{}, {"link": "cloglog"}, {"link": "exponential"}, {"penalty": "firth"}], ids=str)
def test_python_gives_what_the_machine_code_gives(model, monkeypatch):
    rng, n = np.random.default_rng(3), 90
    entry = rng.choice([0, 0, 1.5], n)
    people = pd.DataFrame({"id": range(n), "entry": entry, "exit": entry + rng.uniform(0.1, 16, n)})
    people["site"], people["x"] = rng.choice(list("abc"), n), np.where(rng.random(n) < 0.05, np.nan, rng.normal(size=n))
    people["status"] = np.where(people.site == "c", "died", rng.choice(["lost", "died"], n))
    followup = {"source": people, "id": "id", "entry": "entry", "exit": "exit", "status": "status"}
    config = {
        "followup": followup | {"censored": ["lost"], "event": ["died"]},
        "intervals": {"width": 1},
        "model": {"formula": "site + x + x:t", "baseline": "t", "missing": "drop", **model},
        "weights": {"by": "site", "bootstrap": 2},
        "resources": {"batch_rows": 200},
    }

    def tables():
        results = riskset.run(config)
        names = ["coefficients", "calibration", "weight_summary", "balance", "survival_by_group"]
        return [*map(results.pandas, names), riskset.predict(results, config)]

    compiled = tables()
    monkeypatch.setattr(Compiled, "__call__", lambda self, *arguments: self.loop(*arguments))
    for ours, interpreted in zip(compiled, tables(), strict=True):
        pd.testing.assert_frame_equal(ours, interpreted, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("fetched", [0, 300, 10**6])
@pytest.mark.parametrize("seed", range(5))
def test_quantiles_by_histograms_are_numpys(seed, fetched, monkeypatch):
    monkeypatch.setattr("riskset.glm.quantiles.FEW_ENOUGH_TO_FETCH", fetched)
    rng = np.random.default_rng(seed)
    values = np.concatenate([rng.standard_cauchy(3000) * 10.0 ** rng.integers(-9, 9), rng.integers(-2, 3, 2000)])
    strata, counts = rng.integers(0, 3, len(values)).astype(np.int32), rng.integers(1, 4, len(values))
    samples = [np.repeat(values[strata == k], counts[strata == k]) for k in range(3)]
    wanted = [0, 0.013, 0.5, 0.75, 1]
    extents = (np.array([of(sample) for sample in samples]) for of in (len, min, max))
    found = quantiles(lambda bins: bins.tally((strata, values, counts)), [wanted] * 3, *extents)
    np.testing.assert_allclose(found, [np.quantile(sample, wanted) for sample in samples], rtol=1e-12)


@pytest.mark.parametrize("df", [1, 2, 3, 10, 59, 1800])
def test_chi_square_tails_are_scipys(df):
    for statistic in (0, 0.01, df / 2, df, 2 * df + 40):
        assert chi_square_tail(statistic, df) == pytest.approx(stats.chi2.sf(statistic, df), rel=1e-9)
