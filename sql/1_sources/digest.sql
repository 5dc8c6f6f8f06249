-- One row. A sum, so that the order of the rows does not matter.
SELECT
    count(*) AS n_rows,
    sum(hash(hash(*COLUMNS(*)))::HUGEINT)::VARCHAR AS digest
FROM {{ relation }}
