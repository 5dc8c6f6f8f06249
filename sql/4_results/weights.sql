-- One row per person and interval, with the products of the factors so far.

WITH products AS (
    SELECT
        *,
        CASE WHEN ending > 0 THEN 0 ELSE 1 / {{ along("staying") }} END AS weight,
        CASE WHEN ending > 0 THEN 0 ELSE weight * {{ along("stabiliser") }} END AS stabilized
    FROM ({{ factors }})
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
    {{ others | columns }}
FROM products
WINDOW past AS (PARTITION BY id ORDER BY t ROWS UNBOUNDED PRECEDING)
