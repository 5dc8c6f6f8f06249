-- The follow-up's rows, in their order, with the columns of a table that has a row a person.

CREATE OR REPLACE TABLE {{ joined }} AS
SELECT
    own.* EXCLUDE (row),
    {{ columns | columns }}
FROM (SELECT *, row_number() OVER () AS row FROM {{ own }}) AS own
LEFT JOIN (SELECT *, {{ person }} AS person FROM {{ other }}) AS other ON other.person = own.{{ own_id }}
ORDER BY own.row;
