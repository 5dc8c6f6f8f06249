-- The grid. Interval t is (b[t-1], b[t]]: open at its start, closed at its end.
-- A time within a billionth of an interval of a boundary is on it, so 0.3 closes the third interval of width 0.1.
{% import "clock.sql" as clock %}
{% set grid = plan.grid %}

CREATE OR REPLACE MACRO boundary(_k, _from) AS {{ clock.boundary(grid, "_k", "_from") }};

{% if grid.calendar %}
-- Whole months on a monthly anniversary of the origin, and a half between two of them.
CREATE OR REPLACE MACRO months_until(_moment, _from) AS
    date_diff('month', _from, _moment)
    + 0.5e0 * sign(epoch_us(_moment) - epoch_us(_from + to_months(date_diff('month', _from, _moment)::INTEGER)));
{% endif %}
{% set elapsed = "months_until(" ~ clock.as_timestamp("_at", "_from") ~ ", _from)" if grid.calendar else "_at" %}

-- closing: the interval that holds a time. following: the one that holds the moment after it.
{% if grid.breaks %}
CREATE OR REPLACE MACRO closing(_at, _from) AS CASE
{% for break in grid.breaks %}
    WHEN {{ elapsed }} <= {{ (break + grid.tolerance) | literal }} THEN {{ loop.index0 }}
{% endfor %}
    ELSE {{ grid.horizon + 1 }} END;
CREATE OR REPLACE MACRO following(_at, _from) AS CASE
{% for break in grid.breaks %}
    WHEN {{ elapsed }} < {{ (break - grid.tolerance) | literal }} THEN {{ loop.index0 }}
{% endfor %}
    ELSE {{ grid.horizon + 1 }} END;
{% else %}
CREATE OR REPLACE MACRO closing(_at, _from) AS
    least(greatest(ceil({{ elapsed }} / {{ grid.width | literal }} - 1e-9), -2e9), 2e9)::INTEGER;
CREATE OR REPLACE MACRO following(_at, _from) AS
    least(greatest(floor({{ elapsed }} / {{ grid.width | literal }} + 1e-9), -2e9), 2e9)::INTEGER + 1;
{% endif %}
