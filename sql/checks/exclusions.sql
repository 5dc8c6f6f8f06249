-- One row per reason, with the rows and the people that reached no risk set.

WITH absent AS (
    -- A person's reason is that of the first row that they were followed in.
    SELECT arg_min(reason, (exit < 0, entry, exit)) AS reason
    FROM excluded
    ANTI JOIN (FROM spells WHERE first_t <= {{ last_t }}) USING (id)
    GROUP BY id
),

counts AS (
    SELECT reason, 1 AS rows, 0 AS people FROM excluded
    UNION ALL
    SELECT reason, 0, 1 FROM absent
)

SELECT reason, sum(rows) AS rows, sum(people) AS people FROM counts GROUP BY reason
