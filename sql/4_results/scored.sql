-- One row per person and interval, with fitted models' odds: exp(linear predictor), times the length for a rate.
-- Variables are worked out once a spell. The unnest is in the select list, so a filter on id reaches the scan.

SELECT
    *,
    {{ odds | columns }}
FROM (
    SELECT *, unnest(range(first_t, {{ last_t }} + 1))::INTEGER AS t
    FROM (
        SELECT
            *,
            {{ variables | columns(12) }}
        FROM {{ spells }}
    )
)
