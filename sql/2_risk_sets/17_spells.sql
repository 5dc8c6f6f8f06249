-- The order within an interval. A row is outside a cause's risk set if something that comes earlier ends it,
-- which only a spell's last row can be. Where that happens, the risk set has a last_t of its own: last_t_1, ...
-- A look-back window that is stored as one bit of a lane gets its column here.
SELECT
    *,
{% for column, is_outside in order.ends.items() %}
    last_t - ({{ is_outside }})::INTEGER AS {{ column }},
{% endfor %}
{% for column, bit in order.plan.packed.items() %}
    {{ bit }} AS {{ column | identifier }},
{% endfor %}
FROM {{ histories }}
