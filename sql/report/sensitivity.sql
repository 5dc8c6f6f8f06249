-- The risks under each multiplier, at the times to report.
SELECT * FROM sensitivity WHERE reported ORDER BY t, multiplier
