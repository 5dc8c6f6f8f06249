-- One row per reason: the rows, people and censored or event exits that reached no risk set.
-- `placed` counts the exits that did fall in a spell.
{% set horizon = plan.grid.horizon %}
WITH absent AS (
    -- A person's reason is that of the first row that they were followed in.
    SELECT arg_min(_reason, (_exit < 0, _entry, _exit)) AS _reason
    FROM excluded
    ANTI JOIN (FROM spells{{ " WHERE _outcome >= 0 OR _first_t < _last_t" if plan.event_first }}) USING (_id)
    GROUP BY _id
),

exits AS (
    SELECT CASE
{% if plan.rules %}
        WHEN _id IN (SELECT _id FROM deviations) THEN 'after_rule'
{% endif %}
{% if horizon %}
        WHEN _stop_t > {{ horizon }} THEN 'past_horizon'
{% endif %}
        WHEN TRUE THEN 'no_interval_start'
    END AS _reason
    FROM people
    WHERE _outcome <> 0
),

counts AS (
    SELECT _reason, count(*) AS rows, 0 AS people, 0 AS exits FROM excluded GROUP BY _reason
    UNION ALL
    SELECT _reason, 0, count(*), 0 FROM absent GROUP BY _reason
    UNION ALL
    SELECT _reason, 0, 0, count(*) FROM exits GROUP BY _reason
    UNION ALL
    SELECT 'no_interval_start', 0, 0, -{{ placed.exits }}
{% if plan.event_first %}
    UNION ALL
    SELECT 'event_first', 0, 0, {{ placed.events }}
{% endif %}
)

SELECT _reason AS reason, sum(rows) AS rows, sum(people) AS people, sum(exits) AS exits FROM counts GROUP BY _reason
