-- The ids, in the order of the people's numbers.

SELECT id FROM numbered ORDER BY person
