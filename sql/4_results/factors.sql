-- One row per person and interval, with the event rows that come before censoring and so are in no risk set.
-- It has each factor that the row gives a weight. Treatment is assigned in a spell's first row, if at all.
-- A row outside a cause's risk set has no factor of that cause. It has the numerator's, like any row of its interval.

SELECT
    *,
    CASE WHEN t = last_t THEN outcome ELSE 0 END AS ending,
    {{ factors | columns }}
FROM ({{ scored }})
