-- Some people for whom the follow-up and a table of covariates give different values under one name.

SELECT min(DISTINCT own.{{ own_id }}, 6) AS ids
FROM (SELECT {{ own_id }}, {{ column }}::VARCHAR AS value FROM {{ own }}) AS own
JOIN (SELECT {{ person }} AS person, {{ column }}::VARCHAR AS value FROM {{ other }}) AS other ON person = own.{{ own_id }}
WHERE own.value IS DISTINCT FROM other.value
    AND NOT coalesce(TRY_CAST(own.value AS DOUBLE) = TRY_CAST(other.value AS DOUBLE), FALSE)
