-- One row per covariate, in the order of `balance`: its standardised differences, averaged over intervals by their size.
SELECT
    variable,
    weighted_avg(smd_unweighted, at_risk) AS unweighted,
    weighted_avg(smd_weighted, at_risk) AS weighted
FROM (SELECT *, row_number() OVER () AS position FROM balance)
JOIN intervals USING (t)
WHERE smd_unweighted IS NOT NULL AND smd_weighted IS NOT NULL
GROUP BY variable
ORDER BY min(position)
