-- One row per column and spelling of a number or a date, in the first rows or in all.
WITH texts AS (
    SELECT COLUMNS({{ names | literal }})::VARCHAR
    FROM {{ given | identifier }}
    LIMIT {{ rows | literal }}
),

cells AS (
    UNPIVOT texts
    ON COLUMNS(*)
    INTO NAME " name" VALUE " cell"
),

cleaned AS (
    SELECT " name" AS name, {{ cleaned }} AS text, count(*) AS n_cells
    FROM cells
    GROUP BY " name", " cell"
)

SELECT
    name,
    {{ spelling }} AS spelling,
    sum(n_cells)::BIGINT AS cells,
    count(*) AS "values",
    min(text) AS example,
    bool_or(contains(text, ':')) AS has_clock,
    bool_or(substr(text, 9, 2) > '12') AS has_iso_day_past_12,
    -- As a number is printed, so that no two spellings mean one number.
    bool_and(regexp_full_match(text, '0|-?(0\.[0-9]*[1-9]|[1-9][0-9]{0,14}(\.[0-9]*[1-9])?)')) AS round_trips,
    [min(length(split_part(text, '.', 1))), max(length(split_part(text, '.', 1)))] AS whole_digits
FROM cleaned
WHERE text IS NOT NULL
GROUP BY name, spelling
