-- One row per row of each of a source's files, in their order.
CREATE OR REPLACE {{ kind }} {{ name | identifier }} AS
FROM {{ parts | map('identifier') | join(' UNION ALL FROM ') }};
