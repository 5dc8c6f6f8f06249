-- The distinct histories of stored risk sets, as paths of one interval each.

SELECT row_number() OVER () AS id, *
FROM (SELECT DISTINCT COLUMNS({{ columns | literal }}) FROM {{ schema | identifier }}.risk_set)
