-- With one spell a person: the share of the first spells that differ in more than their id and exact end.

SELECT approx_count_distinct(hash(*COLUMNS(lambda name: name NOT IN ('id', 'share')))) / count(*) AS share
FROM (FROM spells LIMIT 120000)
