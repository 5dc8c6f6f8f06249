-- The grid. Interval t is (b[t-1], b[t]]: open at its start, closed at its end.
-- A time within a billionth of an interval of a boundary is on it, so 0.3 closes the third interval of width 0.1.

{% if grid.calendar %}
-- The grid's unit is the month. Months are added in one step: one by one, 31 January would drift to 28 March.
CREATE OR REPLACE MACRO time_of(units, origin) AS elapsed(origin + to_months(units::INTEGER), origin);

-- Whole on a monthly anniversary of the origin, and a half between two of them.
CREATE OR REPLACE MACRO months_until(moment, origin) AS
    date_diff('month', origin, moment)
    + 0.5e0 * sign(epoch_us(moment) - epoch_us(origin + to_months(date_diff('month', origin, moment)::INTEGER)));
CREATE OR REPLACE MACRO units_of(time, origin) AS months_until(moment_at(time, origin), origin);
{% else %}
CREATE OR REPLACE MACRO time_of(units, origin) AS units;
CREATE OR REPLACE MACRO units_of(time, origin) AS time;
{% endif %}

-- boundary: b[k]. closing: the interval that holds a time. following: the one that holds the moment after it.
{% if grid.breaks %}
CREATE OR REPLACE MACRO boundary(k, origin) AS time_of({{ grid.breaks | literal }}[least(k, horizon()) + 1], origin);
CREATE OR REPLACE MACRO breaks_below(units) AS {{ grid.breaks_below("units") }};
CREATE OR REPLACE MACRO closing(time, origin) AS breaks_below(units_of(time, origin) - tolerance());
CREATE OR REPLACE MACRO following(time, origin) AS breaks_below(units_of(time, origin) + tolerance());
{% else %}
CREATE OR REPLACE MACRO width() AS {{ grid.width | literal }};
CREATE OR REPLACE MACRO boundary(k, origin) AS time_of(k * width(), origin);
CREATE OR REPLACE MACRO as_interval(k) AS least(greatest(k, -2e9), 2e9)::INTEGER;
CREATE OR REPLACE MACRO closing(time, origin) AS as_interval(ceil(units_of(time, origin) / width() - 1e-9));
CREATE OR REPLACE MACRO following(time, origin) AS as_interval(floor(units_of(time, origin) / width() + 1e-9)) + 1;
{% endif %}

CREATE OR REPLACE MACRO on_boundary(time, origin) AS following(time, origin) > closing(time, origin);

-- How far into interval t a time lies, from 0 to 1.
CREATE OR REPLACE MACRO share_of(time, t, origin) AS
    least((time - boundary(t - 1, origin)) / (boundary(t, origin) - boundary(t - 1, origin)), 1);

-- The interval in which an exit counts. Follow-up that starts and ends at time 0 counts in the first.
CREATE OR REPLACE MACRO exit_interval(entry, exit, outcome, origin) AS CASE
    WHEN entry = 0 AND exit = 0 THEN 1
    WHEN last_seen() AND outcome > 0 THEN following(exit, origin)
    ELSE closing(exit, origin)
END;

-- The first interval that starts at or after a time, and so knows what happened then.
-- Ignore stop and stop_t: checks/deviations.sql replaces this macro with one that needs them.
CREATE OR REPLACE MACRO known_from(time, origin, stop, stop_t) AS closing(time, origin) + 1;
