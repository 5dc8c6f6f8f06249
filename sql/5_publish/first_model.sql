-- The first model's rows of a table that is kept per model.
SELECT * EXCLUDE (model)
FROM {{ relation }}
WHERE model = {{ model | literal }}
