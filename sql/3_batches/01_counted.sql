-- With one spell a person: one row per distinct spell, with the number of people who share it.
-- The curve needs exact times, so for it they must share the end of their stretch of observation too.

CREATE OR REPLACE TEMPORARY TABLE counted AS
WITH alike AS (
    SELECT * EXCLUDE (id), count(*) AS people
    FROM spells {{ "LEFT JOIN (SELECT id, exit_t, exit_share, outcome AS exit_outcome FROM observed) USING (id)" if plan.has_curve }}
    GROUP BY ALL
)

-- Any fixed order will do. Loops run fastest over spells of one length.
SELECT *, row_number() OVER (ORDER BY last_t, hash(*COLUMNS(*))) AS person FROM alike;
