-- A published table or view. A view names only the private schema, since a reader's temporary table would take
-- the place of a table in main.
CREATE {{ object.kind }} {{ object.path }} AS
{{ select }}
