-- One row per covariate, in the order of `balance`: its standardised differences, averaged over intervals by their size.
SELECT
    variable,
    weighted_avg(own.smd_unweighted, at_risk) AS smd_unweighted,
    weighted_avg(own.smd_weighted, at_risk) AS smd_weighted
FROM (SELECT *, row_number() OVER () AS position FROM balance) AS own
JOIN intervals USING (t)
WHERE own.smd_unweighted IS NOT NULL AND own.smd_weighted IS NOT NULL
GROUP BY variable
ORDER BY min(position)
