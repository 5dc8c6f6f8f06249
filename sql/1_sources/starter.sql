-- What `riskset init` learns of the columns that it considers. Each query reads a table of only those columns.

-- One column's extent.
{% macro summary(table) %}
SELECT
    count(*) AS n_rows,
    count(cell) AS n_filled,
    count(DISTINCT cell) AS n_values,
    min(number) AS smallest,
    max(number) AS largest,
    bool_and(number % 1 = 0) AS is_whole,
    bool_and(regexp_matches(cell::VARCHAR, '^\d{1,4}[-/. ]?(\d\d?|[A-Za-z]{3,9})[-/. ]?\d{2,4}')) AS looks_like_dates
FROM (
    SELECT cell, try_cast(cell::VARCHAR AS DOUBLE) AS number
    FROM {{ table }} AS given(cell)
)
{% endmacro %}

-- One row per value of one column, whatever its letter case, the commonest first.
{% macro values(table) %}
SELECT min(cell::VARCHAR) AS value, count(*) AS n_rows
FROM {{ table }} AS given(cell)
GROUP BY lower(cell::VARCHAR)
ORDER BY n_rows DESC, value
{% endmacro %}

-- The share of rows that do not end before they start.
{% macro forwards(table) %}
SELECT avg((entry <= exit)::INTEGER) AS share
FROM {{ table }} AS given(entry, exit)
{% endmacro %}

-- Of the rows that follow another with their id, the share that start no sooner than that one ends.
{% macro spans(table) %}
SELECT avg(follows::INTEGER) AS share
FROM (
    SELECT entry >= lag(exit) OVER (PARTITION BY id ORDER BY entry, exit) AS follows
    FROM {{ table }} AS given(id, entry, exit)
)
{% endmacro %}

-- Of the rows that follow another with their id, the share whose number is the next.
{% macro periods(table) %}
SELECT avg(follows::INTEGER) AS share
FROM (
    SELECT t = 1 + lag(t) OVER (PARTITION BY id ORDER BY t) AS follows
    FROM {{ table }} AS given(id, t)
)
{% endmacro %}
