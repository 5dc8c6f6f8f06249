-- The boundary. From here on a source's columns are named x_<name>, so that none can meet a column of ours.

CREATE OR REPLACE VIEW {{ name }} AS
SELECT
    {{ columns | columns }}
FROM {{ loaded }};
