"""The bootstrap reruns a plan's fits on resampled units, and then whatever is made of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from riskset.engine.progress import Note
from riskset.errors import ModelError
from riskset.fits.fitted import Fitted
from riskset.glm.batch import Batches
from riskset.glm.fit import estimate
from riskset.glm.predictor import Predictor
from riskset.glm.reweighting import Draw, Reweighted
from riskset.risksets.cohort import Cohort

T = TypeVar("T")


def replicates(
    cohort: Cohort,
    models: Sequence[Fitted],
    statistic: Callable[[Mapping[str, Predictor], Draw], T],
    count: int,
    seed: int,
    note: Note,
) -> Iterator[T]:
    """The statistic, from the refitted models by name, of each sample in which they can all be fitted."""
    for replicate in range(count):
        note(f"bootstrap {replicate + 1} of {count}")
        draw = Draw(seed, replicate)
        with suppress(ModelError):
            yield statistic({own.plan.name: refitted(own, cohort.rows_of(own.plan), draw) for own in models}, draw)


def refitted(model: Fitted, batches: Batches, draw: Draw) -> Predictor:
    return estimate(Reweighted(batches, draw), model.fit.problem, lambda _: None, model.fit.predictor).predictor
