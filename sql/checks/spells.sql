-- One row that counts the spells, and the exits of the follow-up that they end in or that a rule came before.

SELECT
    count(*) AS spells,
    count(*) FILTER (outcome > 0) AS censored,
    count(*) FILTER (outcome < 0) AS events,
    count(*) FILTER (outcome <> 0) - (SELECT count(censored_t) FROM deviations) AS placed_exits,
    (
        SELECT count(*) FROM people SEMI JOIN deviations USING (id) WHERE outcome <> 0
    ) AS after_rule,
    (
        SELECT count(*) FROM people ANTI JOIN deviations USING (id) WHERE outcome <> 0 AND stop_t > horizon()
    ) AS past_horizon
FROM histories
