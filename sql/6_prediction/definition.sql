-- A stored model.

SELECT definition FROM query_table($models) WHERE name = $name
