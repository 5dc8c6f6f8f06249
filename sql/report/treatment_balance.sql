-- Each model's standardised differences by covariate, averaged over runs of intervals by the size of the smaller arm.
-- A model has at most 25 runs, with about 20 or more of that arm in each, so that thin intervals do not set the scale.
WITH sizes AS (
    SELECT model, t, least(censored, at_risk - censored) AS size FROM model_intervals
), runs AS (
    SELECT
        *,
        floor(
            (sum(size) OVER (PARTITION BY model ORDER BY t) - size / 2)
            / sum(size) OVER whole * least(25, greatest(1, sum(size) OVER whole // 20))
        ) AS run
    FROM sizes
    WHERE size > 0
    WINDOW whole AS (PARTITION BY model)
)
SELECT
    model,
    variable,
    min(t) AS first_t,
    max(t) AS last_t,
    sum(size)::DOUBLE AS size,
    weighted_avg(smd_unweighted, size) AS unweighted,
    weighted_avg(smd_weighted, size) AS weighted
FROM treatment_balance
JOIN runs USING (model, t)
WHERE smd_weighted IS NOT NULL
GROUP BY model, variable, run
ORDER BY variable, model, first_t
