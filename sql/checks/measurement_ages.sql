-- One row per interval: how many people have a value on each clock, and the sum and maximum of the values' ages.
-- Within a spell, a month counts at its mean length.
{% import "clock.sql" as clock %}
{% set grid = plan.grid %}
WITH spans AS (
    SELECT
        _first_t,
        _last_t{{ " - (_outcome < 0)::INTEGER" if plan.event_first }} AS last_t,
{% for name in clocks %}
{% set age %}boundary(_first_t - 1, {{ "_origin" if grid.calendar else "0" }}) - {{ ("_time_" ~ name) | identifier }}{% endset %}
        count({{ age }}) AS n_{{ loop.index }}, sum({{ age }}) AS sum_{{ loop.index }}, max({{ age }}) AS max_{{ loop.index }},
{% endfor %}
    FROM spells
    GROUP BY ALL
),

aged AS (
    SELECT *, {{ clock.boundary(grid.nominal, "t - 1", "0") }} - {{ clock.boundary(grid.nominal, "_first_t - 1", "0") }} AS older
    FROM (SELECT *, unnest(range(_first_t, last_t + 1)) AS t FROM spans)
)

SELECT
    t,
    [{% for name in clocks %}[sum(n_{{ loop.index }}), sum(sum_{{ loop.index }} + older * n_{{ loop.index }}), max(max_{{ loop.index }} + older)], {% endfor %}]::DOUBLE[][] AS ages
FROM aged
GROUP BY t
