-- From the sources to the risk sets, in these steps:
--   input, followup    the follow-up's rows as spans (entry, exit], each with how it ended
--   stretches, people  when each person was observed, and when their follow-up ended
--   covered            the intervals at whose start a row observes its person
--   carried            the same, cut wherever a measurement or a record changes what is known
--                      (picked: the windows that take each record; changes: what each table changes, and when)
--   histories          with the config's history, and cut short by its rules or to its trials
--   spells, risk_set   with the order within an interval, and then a row per person and interval
-- The study's own columns are named x_<name> in all of them. No column of ours starts like that.

-- The config's settings, as macros, so that the steps are plain SQL.
CREATE OR REPLACE MACRO horizon() AS {{ plan.grid.horizon | literal }}::INTEGER;  -- the last interval, if any
CREATE OR REPLACE MACRO first_interval() AS {{ plan.first_interval }};
CREATE OR REPLACE MACRO tolerance() AS {{ plan.grid.tolerance | literal }};  -- a billionth of an interval
CREATE OR REPLACE MACRO as_of() AS {{ plan.as_of }};  -- the end of the data, if it is set
CREATE OR REPLACE MACRO exit_day() AS {{ plan.exit_day }};  -- 1 if the day of exit is covered
CREATE OR REPLACE MACRO last_seen() AS {{ plan.last_seen | literal }};  -- whether a censored exit is the last sighting

-- From when a measurement or a record counts: from its date, if follow-up has only dates and it has a time of day.
CREATE OR REPLACE MACRO counted(time) AS {{ "floor(time)" if plan.by_date else "time" }};

-- Surv(start, stop, event) rows have no status for "the next row follows": they use that of censoring.
CREATE OR REPLACE MACRO censored_may_continue() AS {{ plan.censored_may_continue | literal }};
