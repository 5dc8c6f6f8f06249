-- One row per person, numbered so that the people of a cluster are neighbours, with the room that they take.
-- Whoever has a spell for each interval from `unbroken_from` on needs no sorting.
-- `key` is a hash of the independent unit's id that is the same in every part and release: the bootstrap draws from it.

CREATE OR REPLACE TEMPORARY TABLE numbered AS
WITH everyone AS (
    SELECT id, {{ plan.unit }} AS unit_id, first_t, {{ load }} AS load FROM spells
{% if plan.has_curve %}
    UNION ALL
    SELECT id, {{ plan.unit }}, NULL, 0 FROM observed
{% endif %}
)

SELECT
    id,
    unit_id,
    row_number() OVER (ORDER BY {{ "unit_id, " if plan.cluster }}id) AS person,
    {{ "dense_rank() OVER (ORDER BY unit_id)" if plan.cluster else "person" }} AS unit,
    {{ "md5_number_lower(unit_id::VARCHAR)" if keyed else "0" }}::UBIGINT AS key,
    count(first_t) AS spells,
    CASE WHEN count(first_t) = max(first_t) - min(first_t) + 1 THEN min(first_t) END AS unbroken_from,
    sum(load)::BIGINT AS load
FROM everyone
GROUP BY id, unit_id;
