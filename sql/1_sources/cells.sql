-- Expressions on one cell, shared by the census and the conversion.

{# An id of 999 is a person, even where 999 marks a missing value. #}
{% macro unless_missing(text, role, style) -%}
{% set missing = style.missing | reject('in', style.numeric_missing if role == 'id' else []) | list %}
CASE WHEN {{ text }} NOT IN ({{ missing | map('literal') | join(', ') }}) THEN {{ text }} END
{%- endmacro %}

{# Trimmed, with each accent composed in one way. #}
{% macro trimmed(text) -%}
nfc_normalize(trim({{ text }}, e' \t\r\n' || chr(160) || chr(8239) || chr(12288) || chr(65279)))
{%- endmacro %}

{# Trimmed, and NULL where it is missing. Trimming is slow, and few cells need it. #}
{% macro cleaned(text, role, style) -%}
CASE WHEN regexp_full_match({{ text }}, '[!-~]([ -~]*[!-~])?') THEN {{ unless_missing(text, role, style) }}
        ELSE {{ unless_missing(trimmed(text), role, style) }} END
{%- endmacro %}

{# By date_format, to which a time of day may be added. %Y would take 20 for the year 20. #}
{% macro formatted(text, style) -%}
{% set clocks = [''] if '%H' in style.date_format or '%I' in style.date_format else ['', ' %H:%M', ' %H:%M:%S'] %}
{% set parsed %}try_strptime({{ text }}, [{% for clock in clocks %}{{ (style.date_format ~ clock) | literal }}{{ ', ' if not loop.last }}{% endfor %}])::TIMESTAMP{% endset %}
CASE WHEN year({{ parsed }}) >= 1000 THEN {{ parsed }} END
{%- endmacro %}

{# A date of digits alone. #}
{% macro compact(text, style) -%}
{% if style.date_format_is_compact %}
CASE WHEN length({{ text }}) >= 6 THEN {{ formatted(text, style) }} END
{%- else %}
CASE WHEN regexp_full_match({{ text }}, '(19|20)[0-9]{6}|99991231') THEN try_strptime({{ text }}, '%Y%m%d') END
{%- endif %}
{%- endmacro %}

{% macro spelling(text, style) -%}
CASE
    WHEN {{ compact(text, style) }} IS NOT NULL THEN 'compact'
{% if style.date_format and not style.date_format_is_compact %}
    WHEN {{ formatted(text, style) }} IS NOT NULL THEN 'formatted'
{% endif %}
{% for name, pattern in style.spellings.items() %}
    WHEN regexp_full_match({{ text }}, {{ pattern | literal }}) THEN {{ name | literal }}
{% endfor %}
    ELSE 'word'
END
{%- endmacro %}
