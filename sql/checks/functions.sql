-- What DuckDB binds a function's name to: an aggregate, something that differs from run to run, or macros.

SELECT
    function_name AS name,
    bool_or(function_type = 'aggregate') AS is_aggregate,
    bool_and(stability IN ('VOLATILE', 'CONSISTENT_WITHIN_QUERY')) AS is_volatile,
    list({'parameters': parameters, 'body': macro_definition}) FILTER (function_type = 'macro') AS macros
FROM duckdb_functions()
WHERE function_type IN ('scalar', 'aggregate', 'macro')
GROUP BY function_name
