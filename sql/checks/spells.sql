-- One row that counts the spells, and the follow-up's exits that they end in.
SELECT
    count(*) AS spells,
    count(*) FILTER (_outcome NOT IN (0{% for cause in plan.rules %}, {{ cause }}{% endfor %})) AS exits,
    count(*) FILTER (_outcome > 0) AS censored,
    count(*) FILTER (_outcome < 0) AS events
FROM spells
