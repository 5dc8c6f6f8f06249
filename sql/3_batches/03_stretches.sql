-- What Python reads for the survival curve: one row per stretch of observation, in the order of the people.

WITH stretches AS (
{% if is_counted %}
    SELECT * REPLACE (exit_outcome AS outcome), person AS unit, 1 AS entry_t, -1 AS entry_share, 0::UBIGINT AS key
    FROM counted
    WHERE exit_t IS NOT NULL
{% else %}
    SELECT *, 1 AS people FROM observed JOIN numbered USING (id) WHERE {{ share }}
{% endif %}
)

SELECT
    person,
    unit,
    coalesce({{ group }}::INTEGER + 1, 0) AS curve,
    (entry_t - {{ first_t }})::INTEGER AS entry,
    entry_share::DOUBLE AS entry_share,
    (exit_t - {{ first_t }})::INTEGER AS exit,
    exit_share::DOUBLE AS exit_share,
    outcome,
    people::DOUBLE AS people,
    people * {{ "sampling_weight" if plan.sampling_weight else "1e0" }} AS weight,
    key
FROM stretches
ORDER BY person, entry, entry_share
