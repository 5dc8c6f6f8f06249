-- One row per way in which a person's rows contradict each other, with some ids.
WITH faults AS (
{% if plan.layout == "people" %}
    SELECT 'duplicate' AS fault, _id FROM followup GROUP BY _id HAVING count(*) > 1
{% else %}
    SELECT 'overlap' AS fault, _id FROM edges WHERE _next_entry < _exit - {{ plan.grid.tolerance | literal }}
    UNION ALL
    SELECT 'overlap', _id FROM edges WHERE _entry = _exit GROUP BY _id, _entry HAVING count(*) > 1
{% for name in plan.person_columns %}
    UNION ALL
    SELECT '{{ name }}', _id FROM followup GROUP BY _id HAVING min({{ name }}) <> max({{ name }})
{% endfor %}
{% endif %}
)

SELECT fault, count(DISTINCT _id) AS people, min(DISTINCT _id, 6) AS ids FROM faults GROUP BY fault
