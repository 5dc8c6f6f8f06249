"""Covariance matrices, stored as one row of the lower triangle per term."""

from collections.abc import Mapping, Sequence

import numpy as np

from riskset.engine.columns import Columns, lists, numbers
from riskset.engine.database import Database
from riskset.store.ownership import Object, store_of

TRIANGLES = "covariances"

# The terms, the sandwich and the inverse information.
Covariance = tuple[Sequence[str], np.ndarray, np.ndarray]


def as_triangles(covariances: Mapping[str, Covariance]) -> Columns:
    places = [(model, at, term) for model, (terms, *_) in covariances.items() for at, term in enumerate(terms, 1)]
    if not places:
        return {}
    models, positions, terms = zip(*places, strict=True)
    columns = {"model": models, "position": positions, "term": terms}
    for index, name in enumerate(["covariance", "covariance_model"], 1):
        rows = [covariances[model][index][at - 1][:at] for model, at, _ in places]
        columns[name] = lists(numbers(np.concatenate(rows)), positions)
    return columns


def read_covariance(db: Database, schema: str, model: str) -> Covariance:
    """From the attached results file; NULL comes back as NaN."""
    table = db.arrow("5_publish/read:triangle", triangles=Object(store_of(schema), TRIANGLES).path, model=model)
    matrices = []
    for name in ("covariance", "covariance_model"):
        matrix = np.empty((len(table), len(table)))
        for at, row in enumerate(table[name]):
            values = row.values
            matrix[at, : at + 1] = matrix[: at + 1, at] = (
                values.to_pylist() if values.null_count else values.to_tensor()
            )
        matrices.append(matrix)
    return table["term"].to_pylist(), matrices[0], matrices[1]
