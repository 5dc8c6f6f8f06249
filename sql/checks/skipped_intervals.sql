-- The people who are at risk again after an interval away.

SELECT count(*) AS people, min(id, 6) AS ids
FROM (SELECT id FROM histories GROUP BY id HAVING sum(last_t - first_t + 1) <= max(last_t) - min(first_t))
HAVING people > 0
