-- One row per person and interval from which a look-back window's value changes.
-- A record counts in interval t while it lies in (b[t-1] - window, b[t-1]].

CREATE OR REPLACE TABLE {{ table.name }}_changes AS
WITH records AS NOT MATERIALIZED (
    -- Decimals cancel exactly when a record leaves the window; doubles would leave a residue.
    SELECT *, {{ "x_amount::DECIMAL(38, 12)" if table.aggregate == "sum" else "1" }} AS amount
    FROM {{ table.name }}
    WHERE id IS NOT NULL
),

moves AS (
    SELECT id, greatest(t, 0) AS t, amount, counted(time) AS time, last_t FROM records
{% if table.window %}
    UNION ALL
    SELECT id, greatest(leaves, 0), -amount, NULL, last_t FROM records
{% endif %}
),

steps AS (
    SELECT id, t, sum(amount) AS step, max(time) AS latest FROM moves WHERE t <= last_t GROUP BY id, t
),

running AS (
    SELECT id, t, step, sum(step) OVER so_far AS total, max(latest) OVER so_far AS latest
    FROM steps
    WINDOW so_far AS (PARTITION BY id ORDER BY t ROWS UNBOUNDED PRECEDING)
)

SELECT id, t, {{ table.summary.value }} AS {{ table.variable | column }}
FROM running
WHERE {{ table.summary.changes }};
