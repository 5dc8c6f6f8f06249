-- One row per input row that is read, with its status as an `outcome`:
-- k for the k-th cause of censoring, -k for the k-th event, and 0 for anything else.

CREATE OR REPLACE VIEW followup AS
SELECT
    * EXCLUDE (status, is_open, skipped),
    CASE
        WHEN is_open THEN 0
{% for status, outcome in outcomes %}
        WHEN status IS NOT DISTINCT FROM {{ status | literal }} THEN {{ outcome }}
{% endfor %}
        ELSE 0
    END::SMALLINT AS outcome
FROM {{ input }}
WHERE skipped IS NULL;
