-- One row per person and interval at risk of one model's censoring.

SELECT
    {{ label }}id,
    t,
    (t = last_t AND {{ ones }})::INTEGER AS censored,
    {{ hazard }} AS hazard,
    {{ path_uncensored }} AS path_uncensored
FROM ({{ scored }})
WINDOW past AS (PARTITION BY id ORDER BY t ROWS UNBOUNDED PRECEDING)
