-- One row per person, trial and interval. Its weight is a ratio of the person's own products, which are taken as
-- sums of logs so that none overflows. The study's columns are as they were in the trial's first row.

WITH factors AS NOT MATERIALIZED (
    SELECT *, {{ step }} AS step, ln(step * numerator / staying) AS log_factor FROM ({{ factors }})
),

products AS NOT MATERIALIZED (
    SELECT
        *,
        coalesce(sum(log_factor) FILTER (isfinite(log_factor)) OVER earlier, 0) AS log_before,
        count(*) FILTER (isfinite(log_factor) IS NOT TRUE) OVER earlier AS unknown_before
    FROM factors
    WINDOW earlier AS (PARTITION BY id ORDER BY t ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),

starts AS (SELECT *, unnest(range(t, trial_end + 1))::INTEGER AS k FROM products),

paths AS (
    SELECT
        starts.* EXCLUDE (t, ending, observed, staying_own),
        later.t,
        later.ending,
        later.observed,
        later.staying_own,
        starts.t AS first_of_path,
        exp(later.log_before - starts.log_before) * later.step / starts.step * later.numerator AS carried
    FROM starts
    JOIN products AS later ON later.id = starts.id AND later.t = starts.k
    WHERE later.unknown_before = starts.unknown_before
)
