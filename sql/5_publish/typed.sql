-- A relation's columns, in the order and with the types that tables.yaml gives them.
SELECT
{% for column, type in types.items() %}
    {{ column | identifier }}{{ "::" ~ type if type != "ANY" }} AS {{ column | identifier }},
{% endfor %}
FROM {{ relation }}
