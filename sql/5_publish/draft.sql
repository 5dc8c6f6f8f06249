{# The spells of a new results file are written straight into its draft. #}

{% macro open(schema) %}
CREATE SCHEMA riskset_draft.{{ schema | identifier }};
{% endmacro %}

{% macro moved(table) %}
DROP TABLE IF EXISTS histories;
CREATE VIEW histories AS FROM {{ table }};
{% endmacro %}

{% macro trim(table, columns) %}
{% for column in columns %}
ALTER TABLE {{ table }} DROP COLUMN {{ column | identifier }};
{% endfor %}
{% endmacro %}
