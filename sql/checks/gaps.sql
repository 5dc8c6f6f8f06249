-- How often a row is followed by another, and how often exactly one day later.

SELECT
    count(*) FILTER (next_entry IS NULL) AS last_rows,
    count(*) FILTER (next_entry - exit = 1 AND exit = round(exit)) AS one_day_gaps,
    count(*) FILTER (is_bridged AND next_entry > exit) AS bridged,
    (SELECT count(*) FROM followup) AS rows,
    (SELECT count(*) - count(DISTINCT id) FROM stretches) AS gaps,
    (SELECT min(closing(entry, origin)) + 1 FROM stretches) AS first_t
FROM edges
