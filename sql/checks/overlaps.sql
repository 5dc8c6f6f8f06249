-- One row per way in which a person's rows contradict each other, with some ids.

WITH faults AS (
    SELECT 'overlap' AS fault, id FROM edges WHERE next_entry < exit - tolerance()
    UNION ALL
    SELECT 'overlap', id FROM edges WHERE entry = exit GROUP BY id, entry HAVING count(*) > 1
{% for name in plan.person_columns %}
    UNION ALL
    SELECT '{{ name }}', id FROM followup GROUP BY id HAVING min({{ name }}) <> max({{ name }})
{% endfor %}
)

SELECT fault, count(DISTINCT id) AS people, min(DISTINCT id, 6) AS ids FROM faults GROUP BY fault
