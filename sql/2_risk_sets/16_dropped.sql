-- The spells now hold all that is needed of the dated rows, whose memory the fit can use.

{% for table in tables %}
DROP TABLE {{ table }};
{% endfor %}
