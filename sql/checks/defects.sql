-- The input rows, each with what is wrong with it, if anything.

CREATE OR REPLACE VIEW judged_input AS
SELECT
    *,
    CASE
        WHEN skipped = 'after_as_of' THEN NULL
        WHEN id IS NULL THEN 'id'
        WHEN NOT coalesce(isfinite(origin), FALSE) THEN 'origin'
        WHEN NOT coalesce(isfinite(exit), FALSE) THEN 'exit'
        WHEN NOT coalesce(isfinite(entry), FALSE) THEN 'entry'
        WHEN cluster IS NULL THEN 'cluster'
        WHEN NOT coalesce(isfinite(sampling_weight) AND sampling_weight > 0, FALSE) THEN 'weight'
{% if layout == "periods" %}
        WHEN exit <> boundary(period, origin) AND NOT on_boundary(exit, origin) THEN 'fraction'
{% endif %}
        WHEN exit < entry THEN 'backwards'
    END AS defect
FROM input;

-- The run will stop at a defect, but first the other rows are checked too.
CREATE OR REPLACE VIEW sound_input AS
SELECT * EXCLUDE (defect) FROM judged_input WHERE defect IS NULL;

-- One row per status value and defect.
SELECT status, is_open OR skipped IS NOT NULL AS unread, defect, count(*) AS rows
FROM judged_input
GROUP BY ALL
ORDER BY rows DESC
LIMIT 1000
