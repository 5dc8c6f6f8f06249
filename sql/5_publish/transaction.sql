-- All of a run's results arrive together, or none does.

{% macro begin() %}BEGIN TRANSACTION{% endmacro %}

{% macro commit() %}COMMIT{% endmacro %}

{% macro rollback() %}ROLLBACK{% endmacro %}

{% macro checkpoint(database) %}CHECKPOINT {{ database | identifier }}{% endmacro %}
