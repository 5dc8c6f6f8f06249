-- One row per spell, as it is stored: without what only the fit and its diagnostics needed.

SELECT COLUMNS(lambda name: NOT starts_with(name, 'at_') AND name NOT IN ('origin', 'exposure', 'has_changed'))
FROM {{ histories }}
