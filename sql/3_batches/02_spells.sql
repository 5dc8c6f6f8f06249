-- What Python reads: one row per spell, in any order, with its variables as numbers. NaN is a missing value.

SELECT
    {{ fields | columns }}
FROM {{ relation }}
WHERE {{ share }}
