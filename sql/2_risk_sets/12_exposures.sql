-- One row per person and interval in which a stretch of observation ends or resumes, with the time observed in it.
-- Every other interval is observed whole. Only the exponential link reads this.

CREATE OR REPLACE VIEW exposures AS
WITH pieces AS (
    SELECT id, exit_t AS t, exit - greatest(entry, boundary(exit_t - 1, origin)) AS observed
    FROM stretches
    UNION ALL
    SELECT id, closing(entry, origin) AS t, boundary(t, origin) - entry
    FROM stretches
    WHERE entry > 0 AND t < exit_t AND NOT on_boundary(entry, origin)
)

SELECT id, t AS last_t, sum(greatest(observed, 0)) AS observed FROM pieces GROUP BY id, t;
