-- What Python reads: first a row per person, to make room, and then their spells, which may come in any order.

SELECT
    {{ fields | columns }}
FROM {{ relation }}
WHERE {{ share }}
