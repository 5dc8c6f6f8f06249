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
{% if prefixes %},

-- Each window is a bit, so that one join and one aggregate of two columns serve them all.
claims AS (
    SELECT id, day, list_position({{ prefixes }}, left(dx, 3)) - 1 AS bit FROM 'data/claims.parquet' WHERE bit IS NOT NULL
),

bits AS (
    SELECT
        id,
        t,
        bit_or(CASE WHEN bit < 50 THEN 1::BIGINT << bit ELSE 0 END) AS word_0,
        bit_or(CASE WHEN bit >= 50 THEN 1::BIGINT << (bit - 50) ELSE 0 END) AS word_1
    FROM (
        SELECT id, bit, unnest(generate_series(
            greatest(ceil(day / {{ width }})::INTEGER + 1, 1), least(ceil((day + {{ window }}) / {{ width }})::INTEGER, last_t)
        ))::INTEGER AS t
        FROM claims JOIN people USING (id)
    )
    GROUP BY id, t
)
{% endif %}

SELECT
    expanded.id,
    t,
    (lost AND t = last_t)::TINYINT AS censored,
{% for column in columns %}
    {% if prefixes %}
    (coalesce(word_{{ loop.index0 // 50 }}, 0) >> {{ loop.index0 % 50 }} & 1)::TINYINT AS {{ column }},
    {% else %}
    {{ history.get(column, column) }} AS {{ column }},
    {% endif %}
{% endfor %}
FROM expanded
{% if prefixes %}
LEFT JOIN bits USING (id, t)
{% elif workload in ('labs', 'history') %}
ASOF JOIN 'data/labs.parquet' AS labs ON labs.id = expanded.id AND labs.day <= (t - 1) * {{ width }}
WINDOW past AS (PARTITION BY expanded.id ORDER BY t ROWS UNBOUNDED PRECEDING)
{% endif %}
{% endif %}
