-- One row per person and interval at risk, as glum and pyfixest need them. Interval t is (b[t-1], b[t]].
{% if workload == 'panel' %}
SELECT id, month::INTEGER AS t, (status = 'lost')::TINYINT AS censored, {{ columns | join(', ') }}
FROM 'data/months.parquet'
{% else %}
-- Enums arrive in pandas as categories, and are cheap to repeat.
{% for column in text_columns %}
CREATE TYPE {{ column }}_level AS ENUM (SELECT DISTINCT {{ column }} FROM 'data/people.parquet' ORDER BY {{ column }});
{% endfor %}

WITH people AS (
    SELECT
        {% if text_columns %}
        * REPLACE ({% for column in text_columns %}{{ column }}::{{ column }}_level AS {{ column }}, {% endfor %}),
        {% else %}
        *,
        {% endif %}
        ceil(last_day / {{ width }})::INTEGER AS last_t,
        status = 'lost' AS lost
    FROM 'data/people.parquet'
),

expanded AS (
    SELECT *, unnest(generate_series(1, last_t))::INTEGER AS t FROM people
)

SELECT expanded.id, t, (lost AND t = last_t)::TINYINT AS censored, {{ columns | join(', ') }}
FROM expanded
{% if workload == 'labs' %}
ASOF JOIN 'data/labs.parquet' AS labs ON labs.id = expanded.id AND labs.day <= (t - 1) * {{ width }}
{% endif %}
{% endif %}
