-- One row per input row, as the span (_entry, _exit] since the person's origin.
-- Only this step knows the follow-up's own names for them; names that riskset adds start with an underscore.
-- _skipped says why a row is not read at all, and _open that its status is not (yet) known.
{% import "clock.sql" as clock %}
{% set layout = plan.layout %}

CREATE OR REPLACE VIEW {{ "visits" if layout == "visits" else "input" }} AS
WITH named AS (
    SELECT
        {{ plan.id | identifier }} AS _id,
{% if plan.cluster %}
        {{ plan.cluster | identifier }} AS _cluster,
{% endif %}
{% if plan.sampling_weight %}
        {{ plan.sampling_weight | identifier }}::DOUBLE AS _weight,
{% endif %}
{% if plan.origin %}
        ({{ plan.origin }})::{{ "TIMESTAMP" if plan.dates else "DOUBLE" }} AS _origin,
{% endif %}
{% if plan.entry %}
        {{ plan.entry }} AS _stated_entry,
{% endif %}
        {{ plan.exit }} AS _stated_exit,
{% for name, type in plan.covariates.items() %}
        {{ clock.value(name, type) }},
{% endfor %}
        {{ plan.status or "NULL" }} AS _status
    FROM followup_source AS source
),

timed AS (
    SELECT
        * EXCLUDE (_stated_exit{{ ", _stated_entry" if plan.entry }}),
{% if layout == "periods" %}
        boundary(_stated_exit::DOUBLE - 1, 0) AS _entry,
        boundary(_stated_exit::DOUBLE, 0) AS _end,
        {{ "boundary(" ~ plan.as_of ~ ", 0)" if plan.as_of else "NULL" }} AS _as_of
{% else %}
        {{ clock.since_origin(plan, "_stated_exit", "_origin") }} AS _end,
{% if plan.entry %}
        {{ clock.since_origin(plan, "_stated_entry", "_origin") }} AS _entry,
{% else %}
        {{ "_end" if layout == "visits" else "0e0" }} AS _entry,
{% endif %}
        {{ clock.since_origin(plan, plan.as_of, "_origin") if plan.as_of else "NULL" }} AS _as_of
{% endif %}
    FROM named
)

SELECT
    * EXCLUDE (_end),
{% if plan.as_of %}
    -- least() passes over NULL: a row without an exit is still open on that day.
    {{ "_end" if layout in ("periods", "visits") else "least(_end, _as_of)" }}{{ " + 1" if plan.exit_inclusive }} AS _exit,
    coalesce(_end > _as_of, TRUE) AS _open,
    CASE WHEN {{ "_end" if layout == "periods" else "_entry" }} > _as_of THEN 'after_as_of' END AS _skipped
{% else %}
    _end{{ " + 1" if plan.exit_inclusive }} AS _exit,
    FALSE AS _open,
    NULL::VARCHAR AS _skipped
{% endif %}
FROM timed;
