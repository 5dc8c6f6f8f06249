-- The people with more than one row, where each should have one.

SELECT 'duplicate' AS fault, count(*) AS people, min(id, 6) AS ids
FROM (SELECT id FROM followup GROUP BY id HAVING count(*) > 1)
HAVING people > 0
