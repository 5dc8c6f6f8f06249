{# Moving a cohort's tables to and from the files of its parts. #}

{% macro parquet(files) -%}
read_parquet([{% for file in files %}{{ file | pattern | literal }}, {% endfor %}], hive_partitioning = false)
{%- endmacro %}

{% macro homes(table, types, target, id, cluster) %}
-- One row per id, with its cluster. An id in two clusters stays whole, and is refused later.
COPY (
    SELECT {{ id }} AS id, min({{ cluster }}) AS cluster
    FROM {{ table }}
    GROUP BY ALL
) TO {{ target | literal }} (FORMAT parquet);
{% endmacro %}

{% macro split(table, types, target, id, count, homes) %}
-- Some of a source's files may have narrower types than the whole.
CREATE OR REPLACE VIEW typed AS
SELECT {{ types | columns }}
FROM {{ table }};

SET preserve_insertion_order = false;
SET partitioned_write_flush_threshold = 65536;
SET partitioned_write_max_open_files = 500;

-- Ids are hashed in the follow-up's type, since 7 and '7' hash apart.
COPY (
    SELECT typed.*, hash({{ "cluster" if homes else id }}) % {{ count }} AS part
    FROM typed {{ "LEFT JOIN " ~ parquet([homes]) ~ " ON id = " ~ id if homes }}
) TO {{ target | literal }} (
    FORMAT parquet,
    PARTITION_BY part,
    ROW_GROUP_SIZE {{ [[400000 // count, 2048] | max, 122880] | min }}
);

RESET preserve_insertion_order;

COPY (FROM typed LIMIT 0) TO {{ (target / "empty.parquet") | literal }} (FORMAT parquet);
{% endmacro %}

{% macro open(tables) %}
{% for table, files in tables.items() %}
CREATE VIEW {{ table }} AS FROM {{ parquet(files) }};
{% endfor %}
{% endmacro %}

{% macro keep(table, file) %}
COPY {{ table }} TO {{ file | literal }} (FORMAT parquet);
{% endmacro %}

{% macro select(table, files) %}
{{ parquet(files) if files else "memory.main." ~ table }}
{% endmacro %}
