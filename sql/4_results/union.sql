{% for select in selects %}
({{ select }}){{ "\nUNION ALL" if not loop.last }}
{% endfor %}
