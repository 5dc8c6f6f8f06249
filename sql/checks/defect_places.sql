-- The first few rows with each defect, counted in the source's order.

SELECT defect, min(row, 5) AS rows, min(DISTINCT id, 6) AS ids
FROM (SELECT id, defect, row_number() OVER () AS row FROM judged_input)
WHERE defect IS NOT NULL
GROUP BY defect
