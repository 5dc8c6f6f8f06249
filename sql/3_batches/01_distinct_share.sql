-- With one spell a person: about what share of the spells differ in more than their id and exact end.

SELECT approx_count_distinct(hash(*COLUMNS(lambda name: name NOT IN ('id', 'share')))) / count(*) AS share
FROM spells
