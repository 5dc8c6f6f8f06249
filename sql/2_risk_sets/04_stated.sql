-- One row per row of a source, with what the config says about it: whose it is, when, and with what values.

CREATE OR REPLACE VIEW {{ table.name }}_stated AS
SELECT
    {{ table.stated | columns }}
FROM {{ table.name }}_source;
