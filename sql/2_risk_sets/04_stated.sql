-- One row per row of a source, with what the config says about it: whose it is, when, and with what values.
-- A key that the config leaves out, such as cluster, is a constant.

CREATE OR REPLACE VIEW {{ table.name }}_stated AS
SELECT
    {{ table.stated | columns }}
FROM {{ table.relation }};
