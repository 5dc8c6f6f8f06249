"""Hazards and pathwise products of a batch's rows, with their confidence limits."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from riskset.engine.parts import Part
from riskset.engine.tables import ratio
from riskset.engine.totals import Array
from riskset.fits.inference import critical_value
from riskset.glm import links
from riskset.glm.batch import Batch
from riskset.glm.predictor import Predictor
from riskset.glm.response import Rows
from riskset.glm.variance import path_variances, row_variances
from riskset.prediction.stored import Support
from riskset.weights.paths import along_paths, staying


@dataclass(frozen=True)
class Scorer:
    predictor: Predictor
    covariance: Array | None
    degrees_of_freedom: float
    support: Support | None
    index: Mapping[str, int]  # of the variables
    first_t: int
    marginal: Array | None = None  # by interval

    def __call__(self, batch: Batch) -> dict[str, Array]:
        link, rows, t = self.predictor.link, self.predictor.response.rows(batch), batch.intervals
        odds = self.predictor.odds(batch, rows)
        hazard, product = links.hazard(link, odds), along_paths(batch, links.staying(link, odds))
        own, along = critical_value(self.degrees_of_freedom) * self._errors(batch, rows, odds, hazard)
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            # The product's limits are taken on the log of its cumulative hazard, so they stay within 0 and 1.
            reach = np.exp(ratio(along, -np.log(product)))
            columns = {
                "id": batch.by_row(batch.person - 1),
                "t": t + self.first_t,
                "hazard": hazard,
                "path_uncensored": product,
                "hazard_low": links.hazard(link, odds * np.exp(-own)),
                "hazard_high": links.hazard(link, odds * np.exp(own)),
                "path_uncensored_low": np.where(product > 0, product**reach + 0 * reach, np.nan),
                "path_uncensored_high": np.where(product > 0, product ** (1 / reach) + 0 * reach, np.nan),
                "outside_support": self.support.is_outside(batch, self.index)
                if self.support
                else np.full(len(t), np.nan),
            }
        if self.marginal is not None:
            columns["marginal_uncensored"] = self.marginal[t]
        at_risk = t < batch.by_row(batch.first + rows.at_risk)
        return columns if at_risk.all() else {name: values[at_risk] for name, values in columns.items()}

    def _errors(self, batch: Batch, rows: Rows, odds: Array, hazard: Array) -> Array:
        """Standard errors of each row's linear predictor, and of its path's cumulative hazard."""
        variances = np.full((2, len(odds)), np.nan)
        if self.covariance is None:
            return variances
        design, estimated = self.predictor.design, (odds > 0) & (odds < np.inf)
        slopes = np.where(estimated, hazard if self.predictor.link == links.LOGIT else odds, 0)
        opens, running = np.diff(batch.person, prepend=-1) != 0, np.zeros(len(design) + 1)
        for block in self.predictor.blocks(batch, rows):
            own = variances[0, block.rows] = row_variances(block, design, self.covariance)
            along = opens[block.spells], slopes[block.rows], own, running
            variances[1, block.rows] = path_variances(block, design, self.covariance, *along)
        variances[0, ~estimated] = np.nan
        return np.sqrt(variances.clip(0))


def write_scores(part: Part, scorer: Scorer) -> Path:
    """To a Parquet file of the part's own."""
    with part.database() as db:
        ids = db.arrow("6_prediction/ids").column(0).combine_chunks()
    part.folder.mkdir(exist_ok=True)
    file, writer = part.folder / f"{uuid4().hex}.scores", None
    for columns in part.each(scorer):
        arrays = {name: pa.array(np.asarray(values, np.float64), from_pandas=True) for name, values in columns.items()}
        table = pa.table(arrays | {"id": ids.take(arrays["id"].cast(pa.int64()))})
        writer = writer or pq.ParquetWriter(file, table.schema, compression="none", use_dictionary=False)
        writer.write_table(table)
    assert writer is not None
    writer.close()
    return file


def marginal_sums(batch: Batch, predictor: Predictor, probability: int) -> Array:
    """By interval: the paths' probabilities, and those times the pathwise products."""
    chances = batch.by_row(batch.values.of(probability))
    weights = chances, chances * along_paths(batch, staying(batch, predictor))
    return np.array([np.bincount(batch.intervals, own, len(predictor.lengths)) for own in weights])
