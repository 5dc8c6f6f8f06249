{# Moving a cohort's tables to and from the files of its parts. #}
{% import "clock.sql" as clock %}

{% macro parquet(files) -%}
read_parquet([{% for file in files %}{{ file | pattern | literal }}, {% endfor %}], hive_partitioning = false)
{%- endmacro %}

{% macro homes(plan, source, types, target) %}
-- One row per id, with its cluster. An id in two clusters stays whole, and is refused later.
COPY (
    SELECT {{ plan.id | identifier }} AS _id, min({{ plan.cluster | identifier }}) AS _cluster FROM {{ source }} GROUP BY ALL
) TO {{ target | literal }} (FORMAT parquet);
{% endmacro %}

{% macro split(plan, source, types, target, table_with_id, count, homes) %}
-- Ids are hashed in the follow-up's type, since 7 and '7' hash apart.
CREATE OR REPLACE VIEW typed AS
SELECT {% for name, type in types.items() %}{{ name | identifier }}::{{ type }} AS {{ name | identifier }}, {% endfor %}
FROM {{ source }};

SET preserve_insertion_order = false;
SET partitioned_write_flush_threshold = 65536;
SET partitioned_write_max_open_files = 500;
COPY (
    SELECT source.*, hash({{ "homes._cluster" if homes else clock.matched_id(plan, table_with_id) }}) % {{ count }} AS _part
    FROM typed AS source
{% if homes %}
    LEFT JOIN {{ parquet([homes]) }} AS homes ON homes._id = {{ clock.matched_id(plan, table_with_id) }}
{% endif %}
) TO {{ target | literal }} (FORMAT parquet, PARTITION_BY _part, ROW_GROUP_SIZE {{ [[400000 // count, 2048] | max, 122880] | min }});
RESET preserve_insertion_order;

COPY (FROM typed LIMIT 0) TO {{ (target / "empty.parquet") | literal }} (FORMAT parquet);
{% endmacro %}

{% macro open(tables) %}
{% for table, files in tables.items() %}
CREATE VIEW {{ table }} AS SELECT *{{ ", file_row_number AS rowid" if table == "spells" }} FROM {{ parquet(files) }};
{% endfor %}
{% endmacro %}

{% macro keep(table, file) %}
COPY {{ table }} TO {{ file | literal }} (FORMAT parquet);
{% endmacro %}

{% macro select(table, files) %}
{{ parquet(files) if files else "memory.main." ~ table }}
{% endmacro %}
