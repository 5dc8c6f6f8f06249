-- One row per row of the outcome model. `carried` is its weight without its own row's chance of staying uncensored.
-- A row that ends early, by neither censoring nor an event, counts by the share of it that was `observed`.

-- `paths` comes from followers.sql or trials.sql. DuckDB 1.4 could not read it as a subquery with a WITH of its own.
{{ paths }},

weighted AS (
    SELECT *, carried / staying_own AS whole FROM paths WHERE ending <= 0 AND whole > 0 AND isfinite(whole)
)

SELECT
    id,
    t - first_of_path + 1 AS t,
    {{ columns | columns }},
    (ending < 0)::INTEGER AS outcome,
    CASE WHEN ending < 0 THEN ({{ events | literal }}::VARCHAR[])[-ending] END AS event,
    {{ truncated }} * CASE WHEN ending = 0 THEN observed ELSE 1 END * {{ sampling_weight }} AS weight
FROM weighted
WHERE ending < 0 OR observed > 0
