-- One row per row of delimited text that is not empty, with the needed cells as given.
-- Nothing is left to DuckDB's sniffer, which can drop rows and round numbers.
CREATE OR REPLACE VIEW {{ name | identifier }} AS
{% for scan in scans %}
SELECT
{% for column in columns %}
    cell_{{ scan.positions[loop.index0] }} AS {{ column | identifier }}{{ ',' if not loop.last }}
{% endfor %}
FROM read_csv(
    {{ scan.files | literal }},
    columns = { {% for position in range(scan.width) %}cell_{{ position }}: 'VARCHAR'{{ ', ' if not loop.last }}{% endfor %} },
    delim = {{ scan.delimiter | literal }}, quote = '"', escape = '"', skip = {{ scan.skip }}, header = false,
    auto_detect = false, hive_partitioning = false, compression = 'none', max_line_size = {{ longest_row }}
) AS cells
WHERE CASE
    WHEN cells.cell_{{ scan.positions[0] }} BETWEEN '!' AND '~' THEN true
    ELSE regexp_matches(concat({% for position in range(scan.width) %}cells.cell_{{ position }}{{ ', ' if not loop.last }}{% endfor %}), '[^\s\pZ]')
END
{{- '\nUNION ALL' if not loop.last else ';' }}
{% endfor %}
