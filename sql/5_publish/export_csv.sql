-- A query's rows, streamed to a CSV file. A spreadsheet runs text that starts like a formula, unless an apostrophe
-- comes first. A plain signed number gets none: it may be an id, and must not change.
COPY (
    SELECT
        CASE
            WHEN regexp_matches(typeof(COLUMNS(*)), '^(VARCHAR$|ENUM)')
                AND regexp_matches(COLUMNS(*)::VARCHAR, $formula)
                AND NOT regexp_full_match(COLUMNS(*)::VARCHAR, '[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?')
                THEN '''' || COLUMNS(*)::VARCHAR
            ELSE COLUMNS(*)::VARCHAR
        END
    FROM (
        {{ select }}
    ) AS exported({{ header | map("identifier") | join(", ") }})
) TO $file (FORMAT csv, HEADER)
