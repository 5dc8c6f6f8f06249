-- Opening and closing a database file. A new one gets a storage version that DuckDB 1.x reads too.

{% macro attach(path, alias, read_only, is_new) %}
ATTACH {{ path | literal }} AS {{ alias | identifier }} (
    TYPE duckdb{% if read_only %}, READ_ONLY{% elif is_new %}, STORAGE_VERSION 'v1.0.0'{% endif %}

)
{% endmacro %}

{% macro detach(alias) %}
DETACH {{ alias | identifier }}
{% endmacro %}
