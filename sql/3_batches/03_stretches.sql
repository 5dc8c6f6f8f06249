-- What Python reads for the survival curve: one row per stretch of observation, in the order of the people.

SELECT
    person,
    unit,
    coalesce({{ group }}::INTEGER + 1, 0) AS curve,
    (entry_t - {{ first_t }})::INTEGER AS entry,
    entry_share::DOUBLE AS entry_share,
    (exit_t - {{ first_t }})::INTEGER AS exit,
    exit_share::DOUBLE AS exit_share,
    outcome,
    1e0 AS people,
    sampling_weight::DOUBLE AS weight,
    key
FROM observed
JOIN numbered USING (id)
WHERE {{ share }}
ORDER BY person, entry, entry_share
