-- One row per way in which follow-up ends, and per band of its length. Four bands make a doubling.

SELECT
    outcome,
    coalesce(stop_t > horizon(), FALSE) AS is_past_horizon,
    floor(4 * log2(greatest(stop, tolerance())))::INTEGER AS band,
    count(*) AS people,
    count(*) FILTER (on_boundary(stop, origin)) AS on_boundaries,
    least(max(stop_t), horizon()) AS last_t,
    min(stop) AS shortest,
    max(stop) AS longest,
    min(moment_at(stop - exit_day(), origin)) AS earliest,
    max(moment_at(stop - exit_day(), origin)) AS latest
FROM people
GROUP BY ALL
