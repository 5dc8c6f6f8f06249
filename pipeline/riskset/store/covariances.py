"""Covariance matrices, stored as one row of the lower triangle per term."""

from collections.abc import Mapping, Sequence

import numpy as np

from riskset.engine.columns import Columns
from riskset.engine.database import Database
from riskset.store.catalogue import catalogue
from riskset.store.ownership import Object, store_of

TRIANGLES = "covariances"

# The terms, the sandwich and the inverse information.
Covariance = tuple[Sequence[str], np.ndarray, np.ndarray]


def as_triangles(covariances: Mapping[str, Covariance]) -> Columns:
    rows = [
        (model, at + 1, term, sandwich[at, : at + 1], information[at, : at + 1])
        for model, (terms, sandwich, information) in covariances.items()
        for at, term in enumerate(terms)
    ]
    return dict(zip(catalogue("store")[TRIANGLES].types, zip(*rows, strict=True), strict=False))


def read_covariance(db: Database, schema: str, model: str) -> Covariance:
    """From the attached results file; NULL comes back as NaN."""
    table = db.arrow("5_publish/triangle", {"triangles": Object(store_of(schema), TRIANGLES).path, "model": model})
    matrices = []
    for name in ("covariance", "covariance_model"):
        matrix = np.empty((len(table), len(table)))
        for at, row in enumerate(table[name]):
            matrix[at, : at + 1] = matrix[: at + 1, at] = row.values.to_numpy(zero_copy_only=False)
        matrices.append(matrix)
    return table["term"].to_pylist(), matrices[0], matrices[1]
