-- One row per follow-up row, with the intervals _first_t to _last_t at whose start it observes the person:
-- _entry <= b[t-1] < _exit. A row that covers no interval's start has _last_t < _first_t.
{% set origin = "rows._origin" if plan.origin else "0" %}

CREATE OR REPLACE VIEW covered AS
{% if plan.layout == "people" %}
WITH rows AS (FROM people)
{% else %}
WITH rows AS (
    SELECT
        followup.* EXCLUDE (_outcome, _exit),
        {{ "coalesce(bridges._next_entry, followup._exit)" if plan.bridge else "followup._exit" }} AS _exit,
        people._stop, people._stop_t, people._outcome, people._momentary
    FROM followup
    LEFT JOIN people USING (_id)
{% if plan.bridge %}
    LEFT JOIN (FROM edges WHERE _bridged) AS bridges USING (_id, _entry, _exit)
{% endif %}
)
{% endif %}

SELECT
    *,
    greatest(closing(_entry, {{ origin }}) + 1, {{ 0 if plan.layout == "periods" else 1 }}) AS _first_t,
    least(
        CASE
            WHEN _entry = _exit THEN CASE WHEN _momentary AND _entry = 0 THEN 1 ELSE -1 END
            WHEN _exit < 0 OR _exit > _stop THEN -1
            WHEN _exit = _stop THEN _stop_t
            ELSE closing(_exit, {{ origin }})
        END,
        {{ plan.grid.horizon | literal }}
    ) AS _last_t
FROM rows;
