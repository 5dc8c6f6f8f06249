-- One row per published run.

{% macro as_map(entries) %}
map({{ entries.keys() | list | literal }}::VARCHAR[], {{ entries.values() | list | literal }})
{%- endmacro %}

{% macro append(runs, coefficients, started, finished, versions, config, fingerprints, counts, seconds, spell_folder) %}
INSERT INTO {{ runs }} BY NAME
SELECT
    (SELECT coalesce(max(run), 0) + 1 FROM {{ runs }}) AS run,
    {{ started | literal }} AS started_at,
    {{ finished | literal }} AS finished_at,
    {{ as_map(versions) }} AS versions,
    {{ config | literal }} AS config,
    {{ as_map(fingerprints) }} AS fingerprints,
    {{ as_map(counts) }} AS counts,
    {{ as_map(seconds) }} AS seconds,
    (SELECT list(struct_pack(model, term, estimate, std_error) ORDER BY rowid) FROM {{ coefficients }}) AS coefficients,
    {{ spell_folder | literal }} AS spell_folder
{% endmacro %}

{% macro latest(runs) %}
SELECT * EXCLUDE (coefficients) FROM {{ runs }} ORDER BY run DESC LIMIT 1
{% endmacro %}

{% macro spell_folders(runs) %}
SELECT spell_folder FROM {{ runs }} WHERE spell_folder IS NOT NULL
{% endmacro %}
