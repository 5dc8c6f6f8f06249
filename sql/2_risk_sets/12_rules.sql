-- Artificial censoring. A rule that first holds at the start of interval t censors at the end of t - 1,
-- so that t - 1's history predicts it, and not the values that broke the rule.
-- Only a row whose person goes on into the next interval (_continues) can be censored so.

CREATE OR REPLACE TABLE deviations AS
SELECT _id, min(_first_t) AS _t, arg_min(_cause, _first_t) AS _cause
FROM (
    SELECT _id, _first_t, CASE{% for cause in plan.rules %} WHEN _rule_{{ cause }} THEN {{ cause }}{% endfor %} END AS _cause
    FROM spells
)
WHERE _cause IS NOT NULL
GROUP BY _id;

CREATE OR REPLACE TABLE spells AS
SELECT
    spells.* EXCLUDE ({% for cause in plan.rules %}_rule_{{ cause }}{{ ", " if not loop.last }}{% endfor %}) REPLACE (
        CASE WHEN _last_t + 1 = deviations._t THEN deviations._cause ELSE _outcome END::SMALLINT AS _outcome
    ),
    coalesce(lead(_first_t) OVER (PARTITION BY _id ORDER BY _first_t) = _last_t + 1, FALSE) AS _continues
FROM spells
LEFT JOIN deviations USING (_id)
QUALIFY _first_t < coalesce(deviations._t, _first_t + 1);
