-- The lower triangle of a stored model's covariance.

SELECT unnest(covariance) FROM query_table($models) WHERE name = $name
