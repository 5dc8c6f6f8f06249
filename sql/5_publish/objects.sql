-- One row per table or view of a database, and the record of which of them a run made.

{% macro existing(database) %}
WITH objects AS (
    SELECT database_name, schema_name, table_name AS name, 'TABLE' AS kind, comment, column_count AS width
    FROM duckdb_tables()
    UNION ALL
    SELECT database_name, schema_name, view_name AS name, 'VIEW' AS kind, comment, NULL AS width
    FROM duckdb_views()
    WHERE NOT internal
)
-- Replacing an object erases its comment, and adding a column changes its width.
SELECT schema_name, name, kind, comment, md5(concat(kind, comment, width)) AS signature
FROM objects
WHERE database_name = {{ database | literal }}
{% endmacro %}

{% macro record(database, manifest, made, format_version) %}
INSERT INTO {{ manifest }}
SELECT schema_name, name, signature, {{ format_version }}
FROM ({{ existing(database) }})
WHERE [lower(schema_name), lower(name)] IN (SELECT [lower(pair[1]), lower(pair[2])] FROM unnest({{ made | literal }}) AS made(pair))
{% endmacro %}

{% macro clear(database, schemas, objects) %}
{% for schema in schemas %}
CREATE SCHEMA IF NOT EXISTS {{ database | identifier }}.{{ schema | identifier }};
{% endfor %}
{% for object in objects %}
DROP {{ object.kind }} {{ object.path }};
{% endfor %}
{% endmacro %}

{% macro create(object, select) %}
CREATE {{ object.kind }} {{ object.path }} AS
{{ select }}
{% endmacro %}

{% macro comment(object, about, columns) %}
COMMENT ON {{ object.kind }} {{ object.path }} IS {{ about | literal }};
{% for column, text in columns.items() %}
COMMENT ON COLUMN {{ object.path }}.{{ column | identifier }} IS {{ text | literal }};
{% endfor %}
{% endmacro %}
