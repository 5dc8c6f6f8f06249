-- Opening and closing a database file. A new one gets the storage version of DuckDB 1.4, so that 1.x clients
-- read it too; older versions are slower to write.

{% macro attach(path, alias, read_only, is_new) %}
ATTACH {{ path | literal }} AS {{ alias | identifier }} (
    TYPE duckdb{% if read_only %}, READ_ONLY{% elif is_new %}, STORAGE_VERSION 'v1.4.0'{% endif %}

)
{% endmacro %}

{% macro detach(alias) %}
DETACH {{ alias | identifier }}
{% endmacro %}
