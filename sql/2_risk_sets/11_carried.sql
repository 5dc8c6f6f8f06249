-- One row per run of a person's intervals, first_t to last_t, in which nothing known about them changes.

CREATE OR REPLACE VIEW carried AS
{% if not plan.dated %}
FROM covered WHERE first_t <= last_t;
{% else %}
{% set several = plan.layout != "people" %}
WITH spans AS NOT MATERIALIZED (FROM covered WHERE first_t <= last_t),

-- A row for the start of each span, and one for each dated value. If a person can have several, `span` names them.
changes AS (
    SELECT id, first_t AS t, NULL::DOUBLE AS time{{ ", first_t AS span" if several }} FROM spans
{% for table in tables %}
    UNION ALL BY NAME FROM {{ table }}
{% endfor %}
),

-- The latest value of each column, where an empty cell hides no earlier one, and the sum of each lane's steps.
known AS (
    SELECT
        id,
        t,
        lead(t) OVER so_far AS next_t,
        {{ carried | columns(8) }}
    FROM changes
    WINDOW so_far AS (PARTITION BY id ORDER BY t, time ROWS UNBOUNDED PRECEDING)
)

-- Each change lasts until the next one, or to the end of its span. Of several in one interval, the last stands.
SELECT
    spans.* REPLACE (known.t AS first_t, least(known.next_t - 1, spans.last_t) AS last_t),
    {{ values | columns }}
FROM known
JOIN spans ON spans.id = known.id{{ " AND spans.first_t = known.span" if several }}
WHERE known.t BETWEEN spans.first_t AND spans.last_t AND known.next_t IS DISTINCT FROM known.t;
{% endif %}
