-- One row per spell: a value that a spline needs knots for, and how many risk-set rows have it.

SELECT value, rows
FROM (SELECT {{ value }} AS value, {{ last_t }} - first_t + 1 AS rows FROM spells)
WHERE isfinite(value)
