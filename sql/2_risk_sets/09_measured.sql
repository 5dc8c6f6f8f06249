-- One row per person and interval in which any table has a new measurement, with the last value of each column.
-- Stacked, many tables would give many times the rows to sort, and most of their cells would be empty.

CREATE OR REPLACE VIEW measured_changes AS
WITH cuts AS (
    SELECT DISTINCT id, t FROM query_table({{ tables | literal }}, TRUE)
)

FROM cuts
{% for table in tables %}
LEFT JOIN (
    SELECT id, t, max(COLUMNS('^at_')), arg_max(COLUMNS('^x_'), time) FROM {{ table }} GROUP BY id, t
) USING (id, t)
{% endfor %};
