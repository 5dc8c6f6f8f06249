-- One row per interval and outcome, with the people whose spell starts there, and those whose spell ends there.

WITH spells AS (
    SELECT first_t, last_t, outcome, sum({{ "sampling_weight" if plan.sampling_weight else "1" }})::DOUBLE AS people
    FROM histories
    GROUP BY ALL
),

moves AS (
    SELECT first_t AS t, outcome, people AS entering, 0 AS leaving FROM spells
    UNION ALL
    SELECT last_t, outcome, 0, people FROM spells
)

SELECT t, outcome, sum(entering) AS entering, sum(leaving) AS leaving FROM moves GROUP BY t, outcome
