-- One row per input row that is read, with its status as a number:
-- k for the k-th cause of censoring, -k for the k-th event, 0 for anything else.
{% import "checks/defects.sql" as defects %}

CREATE OR REPLACE VIEW followup AS
SELECT
    * EXCLUDE (_status, _open, _skipped, _as_of),
    CASE
        WHEN _open THEN 0
{% for status, outcome in outcomes if outcome %}
        WHEN _status IS NOT DISTINCT FROM {{ status | literal }} THEN {{ outcome }}
{% endfor %}
        ELSE 0
    END::SMALLINT AS _outcome
FROM input
WHERE _skipped IS NULL
{% if not sound %}
    -- The run will stop, but first the other rows are checked too.
    AND {{ defects.defect(plan) }} IS NULL
{% endif %}
;
