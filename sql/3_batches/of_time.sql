-- One row per interval, with the factors that depend on time alone.

SELECT {{ expressions | columns }}
FROM (SELECT range::INTEGER AS first_t FROM range({{ intervals.start }}, {{ intervals.stop }}))
ORDER BY first_t
