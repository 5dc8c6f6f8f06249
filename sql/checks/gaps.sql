-- How often a row is followed by another, and how often exactly one day later.
SELECT
    count(*) FILTER (_next_entry IS NULL) AS last_rows,
    count(*) FILTER (_next_entry - _exit = 1 AND _exit = round(_exit)) AS one_day_gaps,
    count(*) FILTER (_bridged AND _next_entry > _exit) AS bridged,
    (SELECT count(*) FROM followup) AS rows,
    (SELECT count(*) - count(DISTINCT _id) FROM stretches) AS gaps
FROM edges
