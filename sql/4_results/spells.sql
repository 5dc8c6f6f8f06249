-- One row per spell, as it is stored.
SELECT _id, _first_t, _last_t, _outcome{{ ", _continues" if plan.rules }}{% for name in plan.stored_columns %}, {{ name | identifier }}{% endfor %}

FROM {{ spells }}
