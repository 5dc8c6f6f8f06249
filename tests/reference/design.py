"""A formula as a dense matrix. Terms are joined by " + ", and either crossed by "*" or multiplied by ":"."""

import re
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd

HARRELL = {3: [0.1, 0.5, 0.9], 4: [0.05, 0.35, 0.65, 0.95], 5: [0.05, 0.275, 0.5, 0.725, 0.95]}
TIME = "C(t)"


def terms_of(formula):
    terms = []
    for part in formula.split(" + "):
        crossed = re.split(r"(?<!\*)\*(?!\*)", part)
        for size in range(1, len(crossed) + 1):
            terms += [tuple(":".join(chosen).split(":")) for chosen in combinations(crossed, size)]
    return [term for term in dict.fromkeys(terms) if term != ("1",)]


def spline(x, knots):
    """Harrell's restricted cubic spline, the linear column first."""
    *inner, before_last, last = knots

    def cube(knot):
        return np.maximum(x - knot, 0) ** 3

    def column(knot):
        tails = (cube(last) * (before_last - knot) - cube(before_last) * (last - knot)) / (last - before_last)
        return (cube(knot) + tails) / (last - knots[0]) ** 2

    return [x, *map(column, inner)]


@dataclass
class Factor:
    values: pd.Series
    reference: object = None

    def levels(self, among):
        return sorted(self.values[among].dropna().unique(), key=lambda level: (level != self.reference, level))


def evaluate(variable, rows):
    """A Factor, or a dict of named numeric columns."""

    def rcs(x, knots):
        if isinstance(knots, int):
            knots = np.nanquantile(x[rows.in_risk_set], HARRELL[knots])
        if len(set(knots)) < len(knots):
            raise ValueError("tied knots")
        return {f"{variable}[{k}]": column.to_numpy() for k, column in enumerate(spline(x, knots), 1)}

    functions = {"C": lambda x, ref=None: Factor(x, ref), "I": lambda x: x, "log": np.log, "sqrt": np.sqrt, "rcs": rcs}
    value = eval(variable, functions, {name: rows[name] for name in re.findall(r"\w+", variable) if name in rows})
    if not isinstance(value, pd.Series):
        return value
    return Factor(value) if value.dtype == "str" else {variable: value.to_numpy(float)}


class Design:
    def __init__(self, model, rows):
        self.size, self.baseline = len(rows), model.get("baseline", "intervals")
        terms = terms_of(model.get("formula", "1"))
        if model.get("by_interval"):
            terms = [(*term, TIME) for term in terms]
        if self.baseline == "intervals":
            self.terms = [(TIME,), *(term for term in terms if not self.time_only(term))]
        else:
            self.terms = list(dict.fromkeys([(), *terms_of(self.baseline), *terms]))
        if self.baseline.startswith("rcs(t") and ("t",) in self.terms:
            self.terms.remove(("t",))  # the spline's first column
        self.variables = {variable: evaluate(variable, rows) for term in self.terms for variable in term}

    @staticmethod
    def time_only(term):
        return all(re.search(r"\bt\b", variable) for variable in term)

    @property
    def missing(self):
        missing = np.zeros(self.size, bool)
        for value in self.variables.values():
            for column in [value.values] if isinstance(value, Factor) else value.values():
                missing |= np.asarray(pd.isna(column))
        return missing

    def contrasted(self, variable, term):
        """R's rule: a factor loses its first level where the term without it is in the model."""
        margin = set(term) - {variable}
        if self.baseline == "intervals" and self.time_only(margin):
            return term != (TIME,)
        return any(margin == set(other) for other in self.terms)

    def coded(self, variable, term, among):
        value = self.variables[variable]
        if not isinstance(value, Factor):
            return value
        levels = value.levels(among)[self.contrasted(variable, term) :]
        return {f"{value.values.name}[{level}]": (value.values == level).to_numpy(float) for level in levels}

    def matrix(self, among):
        """Columns for every row, with the levels that occur among some of them."""
        columns = {}
        for term in self.terms:
            for parts in product(*(self.coded(variable, term, among).items() for variable in term)):
                name = ":".join(name for name, _ in parts) or "intercept"
                columns[name] = np.prod([np.ones(self.size), *(column for _, column in parts)], axis=0)
        return pd.DataFrame(columns, index=range(self.size))

    def unseen(self, among):
        """Rows with a level that does not occur among the given rows."""
        factors = [value for value in self.variables.values() if isinstance(value, Factor)]
        return np.any([np.zeros(self.size), *(~f.values.isin(f.levels(among)) for f in factors)], axis=0)

    def cells(self, among):
        """The rows of each level, of each value of a 0/1 column, and of each cell of their interactions."""
        for term in sorted(self.terms, key=len):
            sides = [self.sides(variable, among) for variable in term]
            for cell in product(*sides):
                yield np.all([np.ones(self.size), *cell], axis=0)

    def sides(self, variable, among):
        value = self.variables[variable]
        if isinstance(value, Factor):
            return [(value.values == level).to_numpy() for level in value.levels(among)]
        column, *others = value.values()
        return [column == 1, column == 0] if not others and np.isin(column[among], [0, 1]).all() else []
