-- One row per spell: a run of a person's intervals, first_t to last_t, with unchanged history.
-- `outcome` is how its last interval ends.
-- Each step of the config's history may read those before it. Its t is first_t here.

-- Joins have the larger table on the left. DuckDB's own guess of their sizes is a thousand times too small.
SET disabled_optimizers = 'join_order,build_side_probe_side';
SET preserve_insertion_order = false;

CREATE OR REPLACE TABLE {{ histories }} AS
WITH history_0 AS (
{% if plan.expands %}
    -- This history moves with t or adds up the past, so each interval is a spell of its own.
    SELECT * EXCLUDE (t) REPLACE (t AS first_t, t AS last_t)
    FROM (SELECT *, unnest(range(first_t, last_t + 1))::INTEGER AS t FROM carried)
{% elif plan.cuts %}
    -- A lag follows a change some rows later. Until it has, each interval is a spell of its own.
    SELECT * EXCLUDE (t) REPLACE (t AS first_t, if(t < first_t + {{ plan.cuts }}, t, last_t) AS last_t)
    FROM (SELECT *, unnest(range(first_t, least(first_t + {{ plan.cuts }}, last_t) + 1))::INTEGER AS t FROM carried)
{% else %}
    FROM carried
{% endif %}
),
{% for step in plan.history.steps %}

history_{{ loop.index }} AS (
    SELECT
        *,
        {{ step | columns(8) }}
    FROM history_{{ loop.index0 }}
    WINDOW past AS (PARTITION BY id ORDER BY first_t ROWS UNBOUNDED PRECEDING)
),
{% endfor %}

history AS (
    FROM history_{{ plan.history.steps | length }}
    {{- " LEFT JOIN exposures USING (id, last_t)" if plan.exposure }}
    {{- " LEFT JOIN endings USING (id, last_t)" if plan.ends_early }}
)

SELECT
    COLUMNS('^(id$|first_t$|last_t$|at_)'),
    CASE WHEN last_t = stop_t THEN outcome ELSE 0 END::SMALLINT AS outcome,
    {{ plan.built | columns }}
FROM history
WINDOW past AS (PARTITION BY id ORDER BY first_t ROWS UNBOUNDED PRECEDING);

RESET disabled_optimizers;
RESET preserve_insertion_order;
