-- The first line that is no row of its table. One of only separators is empty, however few they are.
SELECT
    files.file_path AS file,
    errors.line_byte_position AS start,
    errors.csv_line AS line,
    errors.error_type::VARCHAR AS fault
FROM {{ rejects }} AS errors
JOIN {{ rejects }}_files AS files USING (scan_id, file_id)
WHERE regexp_matches(errors.csv_line, '[^\s\pZ,;|"\x1a]')
    OR errors.error_type NOT IN ('MISSING COLUMNS', 'TOO MANY COLUMNS')
    OR length(errors.csv_line) >= 9000  -- DuckDB keeps only the start of a long line.
ORDER BY file, start
LIMIT 1
