-- One row per distinct value of a category.

SELECT DISTINCT level
FROM (SELECT {{ factor.value }} AS level FROM {{ relation }})
WHERE {{ "level IS NOT NULL" if factor.is_text else "isfinite(level::DOUBLE)" }}
LIMIT {{ most }}
