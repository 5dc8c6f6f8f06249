-- The clock, where times are dates. A moment is a timestamp, and a time is the days since the person's origin.

CREATE OR REPLACE MACRO elapsed(moment, origin) AS (epoch_us(moment::TIMESTAMP) - epoch_us(origin)) / 86400e6;

CREATE OR REPLACE MACRO moment_at(time, origin) AS origin + to_microseconds((time * 86400e6)::BIGINT);

CREATE OR REPLACE MACRO later_by(time, months, days, origin) AS
    CASE WHEN months = 0 THEN time + days ELSE elapsed(moment_at(time, origin) + to_months(months), origin) END;

-- When a record has left a look-back window. A month before 28 February is 28 January, so a record of the 31st
-- stays until 1 March.
CREATE OR REPLACE MACRO expiry(time, months, days, origin) AS CASE
    WHEN months > 0 AND day(moment_at(time, origin) + to_months(months)) < day(moment_at(time, origin))
        THEN elapsed(date_trunc('month', moment_at(time, origin)) + to_months(months + 1), origin)
    ELSE later_by(time, months, days, origin)
END;
