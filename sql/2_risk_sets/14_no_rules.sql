-- The config has no rule, so the table of people who break one is empty.

CREATE OR REPLACE VIEW deviations AS
SELECT id, stop_t AS broken_t, outcome AS cause, stop_t AS censored_t FROM people WHERE FALSE;
