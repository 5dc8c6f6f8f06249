-- One row per person and interval in which observation ends early, with the share of the interval that had passed.
-- Only the outcome's rows read this.

CREATE OR REPLACE VIEW endings AS
WITH ends AS (
    SELECT id, exit_t AS last_t, max(exit) AS exit, any_value(origin) AS origin FROM stretches GROUP BY id, exit_t
),

resumed AS (
    SELECT id, following(entry, origin) AS last_t FROM stretches WHERE entry > 0 AND last_t < exit_t
)

SELECT id, last_t, share_of(exit, last_t, origin) AS share
FROM ends
ANTI JOIN resumed USING (id, last_t)
WHERE exit = 0 OR NOT on_boundary(exit, origin);
