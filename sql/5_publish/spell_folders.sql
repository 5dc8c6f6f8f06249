-- One row per earlier run that kept its spells as Parquet.
SELECT spell_folder
FROM query_table($runs)
WHERE spell_folder IS NOT NULL
