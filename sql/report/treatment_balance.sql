-- Each model's standardised differences by covariate, in at most 24 runs of intervals, averaged by their size.
SELECT
    model,
    variable,
    min(t) AS first_t,
    max(t) AS last_t,
    sum(at_risk)::DOUBLE AS size,
    weighted_avg(smd_unweighted, at_risk) AS unweighted,
    weighted_avg(smd_weighted, at_risk) AS weighted
FROM treatment_balance
JOIN model_intervals USING (model, t)
CROSS JOIN (SELECT min(t) AS first, (max(t) - min(t)) // 24 + 1 AS length FROM treatment_balance)
WHERE smd_weighted IS NOT NULL
GROUP BY model, variable, (t - first) // length
ORDER BY variable, first_t
