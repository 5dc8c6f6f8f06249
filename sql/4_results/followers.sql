-- One row per person, interval and strategy, with its weight as if the whole interval had been observed.
-- Without strategies there is one, whose factor is the treatment's own.

WITH paths AS (
    SELECT *, 1 AS first_of_path, {{ along("step * numerator / staying") }} * staying AS carried
    FROM (SELECT *, unnest({{ names | literal }}) AS strategy, unnest([{{ steps | join(", ") }}]) AS step FROM ({{ factors }}))
    WINDOW past AS (PARTITION BY id, strategy ORDER BY t ROWS UNBOUNDED PRECEDING)
)
