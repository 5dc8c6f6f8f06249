-- One row that says, of each variable that is a whole number, whether a byte holds all its values.

SELECT
{% for name, value in wholes.items() %}
    coalesce(min({{ value }}) >= 0 AND max({{ value }}) < 255, TRUE) AS {{ name }},
{% endfor %}
FROM {{ relation }}
