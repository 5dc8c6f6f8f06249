-- One row per person and interval at risk. The study's columns get their own names back.
-- The unnest is in the select list so that a filter on id reaches the scan, and expands nobody else.

SELECT
    id,
    t,
    (t = last_t AND outcome > 0)::INTEGER AS censored,
    {{ columns | columns }}
FROM (SELECT *, unnest(range(first_t, {{ last_t }} + 1))::INTEGER AS t FROM {{ spells }})
