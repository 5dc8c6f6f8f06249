-- The clock, where times are numbers. A moment is a number as it was given, and a time counts from the origin.

CREATE OR REPLACE MACRO elapsed(moment, origin) AS moment::DOUBLE - origin;

CREATE OR REPLACE MACRO moment_at(time, origin) AS origin + time;

CREATE OR REPLACE MACRO later_by(time, months, length, origin) AS time + length;

-- When a record has left a look-back window.
CREATE OR REPLACE MACRO expiry(time, months, length, origin) AS time + length;
