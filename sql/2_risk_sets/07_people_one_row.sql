-- With one row a person, that row is their only stretch of observation (entry, exit], and it ends follow-up.
-- Follow-up ends at the time `stop`, which counts in the interval `stop_t`. It `is_momentary` if it starts and ends
-- at time 0.

CREATE OR REPLACE VIEW stretches AS
SELECT *, entry = 0 AND exit = 0 AS is_momentary, exit_interval(entry, exit, outcome, origin) AS exit_t
FROM followup
WHERE exit >= 0;

CREATE OR REPLACE VIEW people AS
SELECT *, exit AS stop, exit_t AS stop_t FROM stretches;

CREATE OR REPLACE VIEW followed AS
FROM people;
