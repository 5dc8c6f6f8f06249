-- One row per row of the Parquet files.
{% from "1_sources/relations.sql" import renamed %}

{% macro file(pattern) %}
FROM read_parquet({{ pattern | literal }}, hive_partitioning = false)
{% endmacro %}

{% macro count(pattern) %}
SELECT count(*) AS n_rows {{ file(pattern) }}
{% endmacro %}

{% macro lay_out(name, columns, patterns, by_name, partitioned) %}
-- The columns that the study needs, as given.
CREATE OR REPLACE VIEW {{ name | identifier }} AS
SELECT
{{ renamed(columns) }}FROM read_parquet(
    {{ patterns | literal }},
    union_by_name = {{ by_name | literal }}, hive_partitioning = {{ partitioned | literal }}, hive_types_autocast = false
);
{% endmacro %}
