{% for statement in statements %}
{{ statement.rstrip(";") }};


{% endfor %}
{% for name, select in views.items() %}
CREATE OR REPLACE VIEW {{ name }} AS
{{ select }};


{% endfor %}
