-- Most people's person-periods follow each other without a gap or a repeat, and only the last can end follow-up.
-- Counting shows this. To the next step such a person is one span, so their rows are never sorted.

CREATE OR REPLACE MACRO ends_followup(outcome) AS outcome < 0 OR (outcome > 0 AND NOT censored_may_continue());

-- extents: one row per person.
CREATE OR REPLACE TABLE extents AS
SELECT
    id,
{% for name in plan.person_columns %}
    any_value({{ name }}) AS {{ name }},
{% endfor %}
    boundary(min(period) - 1e0, 0) AS entry,
    boundary(max(period), 0) AS exit,
    arg_max(outcome, period) AS outcome,
    count(*) AS rows,
    rows = max(period)::BIGINT - min(period) + 1
        -- A bit for each period shows that none repeats. Whoever has over 128 is left to the next step.
        AND rows = bit_count(bit_or(1::UHUGEINT << (period & 127)::UHUGEINT)::BIT)
        AND (min(CASE WHEN ends_followup(outcome) THEN period END) < max(period)) IS NOT TRUE AS is_unbroken
FROM followup
GROUP BY id;

-- condensed: one row per such person, and the rows of all the others.
CREATE OR REPLACE VIEW condensed AS
FROM extents WHERE is_unbroken
UNION ALL BY NAME
FROM followup SEMI JOIN (FROM extents WHERE NOT is_unbroken) USING (id);
