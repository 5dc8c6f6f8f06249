-- With one spell a person: the share of the first spells that differ in more than their id.

SELECT approx_count_distinct(hash(*COLUMNS(* EXCLUDE (id)))) / count(*) AS share
FROM (FROM spells LIMIT 120000)
