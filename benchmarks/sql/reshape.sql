-- Other shapes of the simulated workloads. Each macro is one file's query, run in the study's folder.

{% macro people() %}
SELECT * FROM 'data/people.parquet'
{% endmacro %}

{% macro text_ids() %}
SELECT * REPLACE (md5(id::VARCHAR) AS id) FROM 'data/people.parquet'
{% endmacro %}

{% macro dates() %}
SELECT *, DATE '2012-01-01' + (hash(id) % 2000)::INTEGER AS enrolled_on, enrolled_on + last_day::INTEGER AS left_on
FROM 'data/people.parquet'
{% endmacro %}

{% macro shuffled_people() %}
SELECT * FROM 'data/people.parquet' ORDER BY hash(id)
{% endmacro %}

{% macro shuffled_labs() %}
SELECT * FROM 'data/labs.parquet' ORDER BY hash(id, day)
{% endmacro %}

{% macro shuffled_months() %}
SELECT * FROM 'data/months.parquet' ORDER BY hash(id, month)
{% endmacro %}

{% macro start_stop() %}
SELECT
    * EXCLUDE (status, last_day),
    lead(day, 1, last_day) OVER (PARTITION BY id ORDER BY day) AS stop,
    CASE WHEN stop = last_day THEN status ELSE 'continues' END AS status
FROM 'data/people.parquet' JOIN 'data/labs.parquet' USING (id)
{% endmacro %}

-- Ten tables, each with a baseline value and its own third of the later visits.
{% macro one_of_ten(number) %}
SELECT id, day, lab{{ number % 4 + 1 }} + hash(id, day, {{ number }}) % 1000 / 1000 AS test{{ number }}
FROM 'data/labs.parquet'
WHERE day = 0 OR hash(id * 10000 + day * 10 + {{ number }}) % 3 = 0
{% endmacro %}

{% macro wide() %}
SELECT *, {% for number in range(180) %}hash(id * 1000 + {{ number }}) % 10000 / 10000 AS z{{ number }}, {% endfor %}
FROM 'data/people.parquet'
{% endmacro %}

{% macro survey() %}
SELECT *, 'clinic ' || hash(id) % 500 AS clinic, 1 + hash(-id) % 400 / 100 AS sampling_weight
FROM 'data/people.parquet'
{% endmacro %}

-- Sixty intervals for a tenth of the people.
{% macro paths() %}
SELECT * EXCLUDE (last_day, status), unnest(generate_series(1, 60)) AS t FROM 'data/people.parquet' WHERE id % 10 = 0
{% endmacro %}
