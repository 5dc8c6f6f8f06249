-- One row per follow-up row, with the intervals first_t to last_t at whose start it observes the person.
-- A person-period names its interval. One that lies outside follow-up has last_t < first_t.

CREATE OR REPLACE VIEW covered AS
SELECT
    *,
    greatest(period, first_interval()) AS first_t,
    least(CASE WHEN period BETWEEN 0 AND stop_t THEN period ELSE -1 END, horizon()) AS last_t
FROM followed;
