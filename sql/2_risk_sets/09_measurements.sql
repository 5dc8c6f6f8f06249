-- One row per measurement that some interval can see. at_<name> is when a value was measured; columns that are
-- always measured together share one.

CREATE OR REPLACE VIEW {{ table.name }}_changes AS
SELECT
{% for column, time in timed.items() %}
    CASE WHEN {{ column }} IS NOT NULL THEN counted(time) END AS {{ time }},
{% endfor %}
    COLUMNS('^(id$|t$|time$|x_)')
FROM {{ table.name }}
WHERE id IS NOT NULL AND t <= last_t;
