-- One row per person-period, as the span (entry, exit] of its interval.
-- `skipped` says why a row is not read at all, and `is_open` that its status is not yet known.

CREATE OR REPLACE VIEW input AS
SELECT
    * EXCLUDE (stated_entry, stated_exit),
    boundary(stated_exit::DOUBLE - 1, origin) AS entry,
    boundary(stated_exit::DOUBLE, origin) AS exit,
    coalesce(TRY_CAST(stated_exit AS INTEGER), as_interval(stated_exit::DOUBLE)) AS period,
    FALSE AS is_open,
    CASE WHEN exit > as_of() + tolerance() THEN 'after_as_of' END AS skipped
FROM followup_stated;
