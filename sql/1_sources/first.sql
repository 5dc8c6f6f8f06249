{% macro scan(files) %}FROM {{ 'read_parquet' if files[0].suffix == '.parquet' else 'read_csv' }}({{ files | literal }}){% endmacro %}
{% macro load(files, name, columns) %}CREATE OR REPLACE VIEW {{ name | identifier }} AS SELECT {{ columns | map('identifier') | join(', ') }} {{ scan(files) }}{% endmacro %}
{% macro table(name) %}FROM {{ name | identifier }}{% endmacro %}
