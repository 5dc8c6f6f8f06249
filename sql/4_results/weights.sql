-- One row per person and interval, with the event rows that come before censoring and so are in no risk set.
-- A row outside a cause's risk set has no factor of that cause. It has the numerator's, like any row of its interval.

WITH factors AS (
    SELECT
        id,
        t,
        {{ sampling_weight }} AS sampling_weight,
        CASE WHEN t = last_t THEN outcome ELSE 0 END AS ending,
        {{ staying }} AS staying,
        {{ stabiliser }} AS stabiliser
    FROM ({{ scored }})
),

products AS (
    SELECT
        *,
        CASE WHEN ending > 0 THEN 0 ELSE 1 / {{ along("staying") }} END AS weight,
        CASE WHEN ending > 0 THEN 0 ELSE weight * {{ along("stabiliser") }} END AS stabilized
    FROM factors
    WINDOW past AS (PARTITION BY id ORDER BY t ROWS UNBOUNDED PRECEDING)
)

SELECT
    id,
    t,
    (ending > 0)::INTEGER AS censored,
    CASE WHEN ending < 0 THEN ({{ events | literal }}::VARCHAR[])[-ending] END AS event,
    (ending < 0)::INTEGER AS outcome,
    weight,
    stabilized,
    {{ truncated | columns }},
    sampling_weight
FROM products
