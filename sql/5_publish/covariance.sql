-- One row per model and pair of finite estimates, from the stored lower triangles.
WITH triangle AS (
    SELECT
        model,
        position,
        term,
        unnest(range(1, position + 1)) AS other_position,
        unnest(covariance) AS covariance,
        unnest(covariance_model) AS covariance_model
    FROM {{ triangles }}
),

pairs AS NOT MATERIALIZED (
    SELECT triangle.*, other.term AS other_term
    FROM triangle
    JOIN {{ triangles }} AS other ON other.model = triangle.model AND other.position = triangle.other_position
)

SELECT model, term, other_term, covariance, covariance_model
FROM pairs
UNION ALL
SELECT model, other_term, term, covariance, covariance_model
FROM pairs
WHERE other_position < position
