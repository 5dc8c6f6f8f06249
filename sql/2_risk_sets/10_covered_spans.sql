-- One row per follow-up row, with the intervals first_t to last_t at whose start it observes the person:
-- entry <= b[t-1] < exit. A row that covers no interval's start has last_t < first_t.

CREATE OR REPLACE VIEW covered AS
SELECT
    *,
    greatest(known_from(entry, origin, stop, stop_t), first_interval()) AS first_t,
    least(
        CASE
            WHEN entry = exit THEN CASE WHEN is_momentary AND entry = 0 THEN 1 ELSE -1 END
            WHEN exit < 0 OR exit > stop THEN -1
            WHEN exit = stop THEN stop_t
            ELSE known_from(exit, origin, stop, stop_t) - 1
        END,
        horizon()
    ) AS last_t
FROM followed;
