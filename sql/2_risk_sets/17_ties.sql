-- One row per spell, as the models and the published views read it.

CREATE OR REPLACE VIEW spells AS
{% include "2_risk_sets/17_spells.sql" %};

-- The rows that were left out. An event's row is one of them only if events come before every cause.
CREATE OR REPLACE VIEW excluded AS
FROM {{ left_out }} WHERE reason <> 'event_first' OR {{ order.event_first | literal }};
