-- With one spell a person: one row per distinct spell, with the number of people who share it.

CREATE OR REPLACE TEMPORARY TABLE counted AS
SELECT * EXCLUDE (id), count(*) AS people
FROM spells
GROUP BY ALL
ORDER BY ALL;
