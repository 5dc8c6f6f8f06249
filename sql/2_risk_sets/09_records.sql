-- A record counts in interval t while it lies in (b[t-1] - window, b[t-1]].

-- moves: one row for a record's entering a window, and one for its leaving.
CREATE OR REPLACE VIEW {{ table.name }}_moves AS
WITH records AS NOT MATERIALIZED (
    FROM {{ table.name }} WHERE id IS NOT NULL AND t <= last_t AND leaves > 0
),

-- For `any`, a record waits until the one before it has left, so that the count is 0 or 1.
counting AS MATERIALIZED (
    FROM records WHERE aggregate <> 'any'
    UNION ALL
    SELECT * REPLACE (greatest(t, lag(leaves) OVER (PARTITION BY id, number ORDER BY leaves, t)) AS t)
    FROM records
    WHERE aggregate = 'any'
)

SELECT id, number, aggregate, amount, counted(time) AS time, greatest(t, 0) AS t, 1 AS sign FROM counting WHERE t <= last_t
UNION ALL
SELECT id, number, aggregate, amount, NULL, leaves, -1 FROM counting WHERE leaves <= last_t;

-- changes: one row per person and interval in which some window changes, with the step that each lane takes.
-- Windows that count share a lane, an integer in which each has bits of its own. The lowest is its `unit`.
CREATE OR REPLACE VIEW {{ table.name }}_changes AS
WITH placed AS (
    SELECT *, {{ lanes.places | literal }}[number] AS lane, {{ lanes.units | literal }}[number]::BIGINT AS unit
    FROM {{ table.name }}_moves
),

steps AS (
    SELECT
        id,
        t,
        {{ dict(lanes.steps, **lanes.latest) | columns(8) }}
    FROM placed
    GROUP BY id, t
)

FROM steps WHERE {{ lanes.changes }};
