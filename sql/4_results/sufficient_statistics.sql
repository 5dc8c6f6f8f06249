-- One row per interval and distinct history. Spells are counted first, so that only distinct ones are expanded.

WITH counted AS (
    SELECT
        first_t,
        {{ response.last_t }} AS last_t,
        {{ response.ones }} AS is_censored,
        count(*) AS people,
        {{ columns.values() | join(", ") }}
    FROM {{ spells }}
    GROUP BY ALL
)

SELECT
    t,
    {{ (columns | columns) ~ "," if columns }}
    sum(people)::BIGINT AS at_risk,
    sum(CASE WHEN t = last_t AND is_censored THEN people ELSE 0 END)::BIGINT AS censored
FROM (SELECT *, unnest(range(first_t, last_t + 1))::INTEGER AS t FROM counted)
GROUP BY ALL
