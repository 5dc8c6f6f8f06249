-- What an object and each of its columns hold, for any DuckDB client to show.
COMMENT ON {{ object.kind }} {{ object.path }} IS {{ about | literal }};
{% for column, text in columns.items() %}
COMMENT ON COLUMN {{ object.path }}.{{ column | identifier }} IS {{ text | literal }};
{% endfor %}
