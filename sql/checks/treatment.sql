{% macro faults(plan) %}
-- One row per fault of the treatment, of a strategy's chance or of eligibility, with the people who have it.
WITH judged AS (
    SELECT
        id,
        {{ plan.treatment.column | identifier }} IS NULL AS missing,
        {{ "has_changed" if "has_changed" in plan.built else "FALSE" }} AS changes,
        {{ "starts_trial IS NULL" if plan.trials else "FALSE" }} AS eligible,
{% for chance in plan.treatment.strategies.values() %}
        {{ "is_first AND " if "is_first" in plan.built }}{{ chance }} NOT BETWEEN 0 AND 1 AS {{ chance }},
{% endfor %}
    FROM histories
)

SELECT fault, count(DISTINCT id) AS people, min(DISTINCT id, 6) AS ids
FROM (FROM judged WHERE greatest(*COLUMNS(* EXCLUDE (id)))) UNPIVOT (has_it FOR fault IN (COLUMNS(* EXCLUDE (id))))
WHERE has_it
GROUP BY fault
ORDER BY fault
{% endmacro %}

{% macro outside_trials() %}
-- The exits of the follow-up that fell in no trial, and the rules' exits that did so too.
SELECT count(*) FILTER (broken_t IS NULL) AS outside_trials, count(broken_t) AS rules_outside_trials
FROM unneeded
LEFT JOIN deviations USING (id)
WHERE outcome <> 0
{% endmacro %}

{% macro events_after_change(plan) %}
-- The events whose row has another treatment, once all that came before the event counts: see checks/deviations.sql.
SELECT
    count(*) AS all_events,
    count(*) FILTER (seen.{{ plan.treatment.column | identifier }} <> own.{{ plan.treatment.column | identifier }}) AS events_after_change
FROM main.histories AS own
LEFT JOIN before_events.histories AS seen USING (id, last_t)
WHERE own.outcome < 0
{% endmacro %}

{# When a column took a new value, by the interval that first knows it. Without a table, it is the follow-up's.
   Of records, `column` lists the numbers of some windows. #}
{% macro moves(table, column) %}
{% if table is none %}
    SELECT id, first_t AS t, entry AS time FROM covered SEMI JOIN changes USING (id)
    QUALIFY {{ column | identifier }} IS DISTINCT FROM lag({{ column | identifier }}) OVER (PARTITION BY id ORDER BY entry, exit)
{% elif table.columns %}
    SELECT id, t, counted(time) AS time FROM {{ table.name }} AS measured SEMI JOIN changes USING (id)
    WHERE {{ column | identifier }} IS NOT NULL
    QUALIFY {{ column | identifier }} IS DISTINCT FROM lag({{ column | identifier }}) OVER (PARTITION BY id ORDER BY measured.time)
{% else %}
    SELECT id, t, counted(time) AS time
    FROM {{ table.name }}
    SEMI JOIN (
        SELECT id, number, t
        FROM {{ table.name }}_moves SEMI JOIN changes USING (id, t)
        WHERE number IN {{ column | literal }}
        GROUP BY id, number, t, aggregate
        HAVING aggregate = 'since_last' OR sum(sign * coalesce(amount::DECIMAL(38, 12), 1)) <> 0
    ) USING (id, number, t)
    QUALIFY aggregate <> 'any' OR time = min(time) OVER (PARTITION BY id, number, t)
{% endif %}
{% endmacro %}

{% macro values_after_change(sources, causes) %}
-- The changes of treatment, and those after which a confounder took a new value before the next interval began.
WITH changes AS MATERIALIZED (
    SELECT id, run_start AS t FROM runs WHERE treatment <> treatment_before
),

of_treatment AS (
{% for table, column in sources %}
{{ "    UNION ALL\n" if not loop.first }}{{ moves(table, column) }}
{% endfor %}
),

-- Where no new value explains a change, a record has left its window.
expiries AS (
    SELECT id, t, NULL::DOUBLE AS time FROM changes
{% for table, numbers in sources if table and table.windows %}
    UNION ALL
    SELECT id, leaves, expiry(counted(time), months, length, origin)
    FROM {{ table.name }}
    JOIN (SELECT DISTINCT number, months, length FROM {{ table.name }}_kinds) USING (number)
    JOIN people USING (id)
    WHERE number IN {{ numbers | literal }}
{% endfor %}
),

of_causes AS (
{% for table, column in causes %}
{{ "    UNION ALL\n" if not loop.first }}{{ moves(table, column) }}
{% endfor %}
)

SELECT count(*) AS changes, count(*) FILTER (latest > coalesce(earliest, expired)) AS values_after_change
FROM changes
LEFT JOIN (SELECT id, t, min(time) AS earliest FROM of_treatment GROUP BY ALL) USING (id, t)
LEFT JOIN (SELECT id, t, max(time) AS expired FROM expiries GROUP BY ALL) USING (id, t)
LEFT JOIN (SELECT id, t, max(time) AS latest FROM of_causes GROUP BY ALL) USING (id, t)
{% endmacro %}
