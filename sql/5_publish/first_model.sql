-- The first model's rows of a table that is kept per model. No model stands for all the causes together.
SELECT * EXCLUDE (model)
FROM {{ relation }}
WHERE model IS NULL OR model = {{ model | literal }}
