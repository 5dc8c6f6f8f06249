-- One row per input row, as the span (entry, exit] since the person's origin.
-- `skipped` says why a row is not read at all, and `is_open` that its status is not yet known.

CREATE OR REPLACE VIEW input AS
WITH timed AS (
    SELECT
        * EXCLUDE (stated_entry, stated_exit),
        {{ "elapsed(stated_entry, origin)" if plan.layout == "spans" else "0e0" }} AS entry,
        elapsed(stated_exit, origin) AS own_exit,
        elapsed(as_of(), origin) AS cutoff
    FROM followup_stated
)

SELECT
    * EXCLUDE (own_exit, cutoff),
    -- least() passes over NULL: a row without an exit is followed until the cutoff.
    least(own_exit, cutoff) + exit_day() AS exit,
    cutoff IS NOT NULL AND coalesce(own_exit > cutoff, TRUE) AS is_open,
    CASE WHEN entry > cutoff THEN 'after_as_of' END AS skipped
FROM timed;
