-- The config's settings, as macros, so that the steps after this one are plain SQL.
-- The study's own columns are named x_<name> in all of them. No column of ours starts like that.

CREATE OR REPLACE MACRO horizon() AS {{ plan.grid.horizon | literal }}::INTEGER;  -- the last interval, if any
CREATE OR REPLACE MACRO first_interval() AS {{ plan.first_interval }};
CREATE OR REPLACE MACRO tolerance() AS {{ plan.grid.tolerance | literal }};  -- a billionth of an interval
CREATE OR REPLACE MACRO as_of() AS {{ plan.as_of }};
CREATE OR REPLACE MACRO exit_day() AS {{ plan.exit_day }};  -- 1 if the day of exit is covered
CREATE OR REPLACE MACRO last_seen() AS {{ plan.last_seen | literal }};

-- Whether a time of day counts from its date, as it does where follow-up has only dates.
CREATE OR REPLACE MACRO by_date() AS {{ plan.by_date | literal }};
