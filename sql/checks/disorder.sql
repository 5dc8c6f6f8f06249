-- The first row, if any, that does not come strictly after the one stored before it.
-- Rows that are in order need no sorting, and cannot repeat an id and time.

SELECT 1
FROM (SELECT {{ id }} AS id, {{ time }} AS time FROM {{ relation }})
QUALIFY lag(id) OVER () > id OR (lag(id) OVER () = id AND lag(time) OVER () >= time) OR id IS NULL OR time IS NULL
LIMIT 1
