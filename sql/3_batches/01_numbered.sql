-- One row per person, numbered so that the people of a cluster are neighbours.
-- `key` is a hash of the independent unit's id that is the same in every part and release: the bootstrap draws from it.

CREATE OR REPLACE TEMPORARY TABLE numbered AS
WITH everyone AS (
    SELECT DISTINCT id, {{ plan.unit }} AS unit_id FROM spells
{% if plan.has_curve %}
    UNION
    SELECT id, {{ plan.unit }} FROM observed
{% endif %}
)

SELECT
    id,
    row_number() OVER (ORDER BY {{ "unit_id, " if plan.cluster }}id) AS person,
    {{ "dense_rank() OVER (ORDER BY unit_id)" if plan.cluster else "person" }} AS unit,
    {{ "md5_number_lower(unit_id::VARCHAR)" if keyed else "0" }}::UBIGINT AS key
FROM everyone;
