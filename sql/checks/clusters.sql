-- About how many clusters there are.

SELECT approx_count_distinct({{ cluster }}) AS clusters FROM followup_source
