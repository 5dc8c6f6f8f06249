-- One row per finite estimate of a model, with its row of the lower triangle of each covariance matrix.
SELECT term, covariance, covariance_model
FROM query_table($triangles)
WHERE model = $model
ORDER BY position
