-- One row per person, numbered so that the people of a cluster are neighbours.
-- _key is a hash of the unit's id that is the same in every part and release: the bootstrap draws from it.
{% set unit = "_cluster" if plan.cluster else "_id" %}

CREATE OR REPLACE TEMPORARY TABLE numbered AS
SELECT
    _id,
    row_number() OVER (ORDER BY {{ "_cluster, " if plan.cluster }}_id) AS _person,
    {{ "dense_rank() OVER (ORDER BY _cluster)" if plan.cluster else "_person" }} AS _unit,
    {{ "md5_number_lower(" ~ unit ~ "::VARCHAR)" if keyed else "0" }}::UBIGINT AS _key
FROM (
    SELECT DISTINCT _id{{ ", _cluster" if plan.cluster }} FROM spells
{% if plan.weighted %}
    UNION
    SELECT _id{{ ", _cluster" if plan.cluster }} FROM observed
{% endif %}
);
