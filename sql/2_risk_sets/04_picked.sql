-- One row per record and look-back window that takes it. A condition is asked once of each kind of record, such as
-- a diagnosis, and not of every record, so a further window costs little more than its own records.

CREATE OR REPLACE TABLE {{ table.name }}_kinds AS
WITH windows (number, aggregate, months, length) AS (
    VALUES
{% for window in table.windows %}
        ({{ window.number }}, '{{ window.aggregate }}', {{ window.length }}),  -- {{ window.name | tojson }}
{% endfor %}
),

kinds AS (
    SELECT {{ table.kind }} AS kind, count(*) AS records FROM {{ table.name }}_source GROUP BY kind
),

asked AS (
    SELECT kind, records, unnest(list_filter([
{% for window in table.windows %}
        CASE WHEN {{ window.condition }} THEN {{ window.number }} END,
{% endfor %}
    ], lambda number: number IS NOT NULL))::INTEGER AS number
    FROM (SELECT *, unnest(kind) FROM kinds)
)

SELECT * REPLACE (aggregate::ENUM('count', 'any', 'sum', 'since_last') AS aggregate, length::DOUBLE AS length)
FROM asked
JOIN windows USING (number);

CREATE OR REPLACE VIEW {{ table.name }}_picked AS
FROM {{ table.name }}_source
JOIN {{ table.name }}_kinds ON kind IS NOT DISTINCT FROM {{ table.kind }};
