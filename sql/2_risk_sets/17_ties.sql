-- The order within an interval. A row is outside a cause's risk set if something that comes earlier ends it,
-- which only a spell's last row can be. Where that happens, the risk set has a last_t of its own: last_t_1, ...

CREATE OR REPLACE VIEW spells AS
SELECT
    *,
{% for column, is_outside in order.ends.items() %}
    last_t - ({{ is_outside }})::INTEGER AS {{ column }},
{% endfor %}
FROM {{ histories }};

-- The rows that were left out. An event's row is one of them only if events come before every cause.
CREATE OR REPLACE VIEW excluded AS
FROM {{ left_out }} WHERE reason <> 'event_first' OR {{ order.event_first | literal }};
