-- The intervals that follow-up reaches.
SELECT
    count(*) AS stretches,
    {{ "min(closing(_entry, 0)) + 1" if plan.layout == "periods" else "1" }} AS first_t,
    least(max(_exit_t), {{ plan.grid.horizon | literal }}) AS last_t
FROM stretches
