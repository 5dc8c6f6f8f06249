{# Did anybody break a rule within the interval of their event, where no interval's start could see it? #}

{% macro open() %}
-- The steps from 8 to 14 run once more in this schema, for the people with an event,
-- and with all that happened before the event counted from the start of its interval.
CREATE SCHEMA before_events;
SET search_path = 'before_events,main';

CREATE VIEW before_events.people AS FROM main.people WHERE outcome < 0;
CREATE VIEW before_events.followed AS FROM main.followed WHERE outcome < 0;

CREATE MACRO before_events.known_from(time, origin, stop, stop_t) AS
    least(closing(time, origin) + 1, CASE WHEN time < stop - exit_day() - tolerance() THEN stop_t END);
{% endmacro %}

{% macro count() %}
-- One row per rule, with the events that follow its being broken, and yet end a spell.
SELECT cause, count(*) AS events
FROM before_events.deviations
SEMI JOIN (FROM main.histories WHERE outcome < 0) USING (id)
GROUP BY cause
{% endmacro %}

{% macro close() %}
RESET search_path;
DROP SCHEMA before_events CASCADE;
{% endmacro %}
