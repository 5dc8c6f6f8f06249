-- Makes room for a run's results: their two schemas, without what the run before made.
CREATE SCHEMA IF NOT EXISTS riskset_results.{{ schema | identifier }};
CREATE SCHEMA IF NOT EXISTS riskset_results.{{ private_schema | identifier }};
{% for object in objects %}
DROP {{ object.kind }} {{ object.path }};
{% endfor %}
