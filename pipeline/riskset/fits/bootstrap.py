"""The bootstrap reruns a plan's fits on resampled units, and then whatever is made of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from riskset.config.analysis import Weights
from riskset.engine.progress import Note
from riskset.errors import ModelError
from riskset.fits.fitted import Fitted
from riskset.glm.batch import Batches
from riskset.glm.fit import estimate
from riskset.glm.predictor import Predictor
from riskset.glm.reweighting import Draw, Reweighted

T = TypeVar("T")


def replicates(
    batches: Batches,
    models: Sequence[Fitted],
    statistic: Callable[[Mapping[str, Predictor], Draw], T],
    settings: Weights,
    note: Note,
) -> Iterator[T]:
    """The statistic, from the refitted models by name, of each sample in which they can all be fitted."""
    for replicate in range(settings.bootstrap):
        note(f"bootstrap {replicate + 1} of {settings.bootstrap}")
        sample = Reweighted(batches, draw := Draw(settings.seed, replicate))
        with suppress(ModelError):
            fits = {
                own.plan.name: estimate(sample, own.fit.problem, lambda _: None, own.fit.predictor) for own in models
            }
            yield statistic({name: found.predictor for name, found in fits.items()}, draw)
