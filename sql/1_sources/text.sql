-- One row per row of delimited text that is not empty, with the needed cells as given.
-- Nothing is left to DuckDB's sniffer, which can drop rows and round numbers.
CREATE OR REPLACE VIEW {{ name | identifier }} AS
SELECT
    {{ columns | columns }}
FROM read_csv(
    {{ files | map('pattern') | list | literal }},
    columns = { cell_{{ range(width) | join(": 'VARCHAR', cell_") }}: 'VARCHAR' },
    delim = {{ delimiter | literal }}, skip = {{ skip }}, max_line_size = {{ longest_row }},
    quote = '"', escape = '"', header = false, auto_detect = false, hive_partitioning = false, compression = 'none',
    rejects_table = '{{ rejects }}', rejects_scan = '{{ rejects }}_files'
)
WHERE CASE
    WHEN cell_{{ usually_filled }} BETWEEN '!' AND '~' THEN true
    ELSE regexp_matches(concat(*COLUMNS(*)), '[^\s\pZ]')
END;
