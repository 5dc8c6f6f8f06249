{% import "parts.sql" as parts %}

{% macro ids() %}
SELECT _id FROM numbered ORDER BY _person
{% endmacro %}

{% macro rows(files) %}
-- One row per path and interval.
SELECT * REPLACE (t::INTEGER AS t, outside_support::BOOLEAN AS outside_support) FROM {{ parts.parquet(files) }}
{% endmacro %}
