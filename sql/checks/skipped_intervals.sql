-- Some of the people who are at risk again after an interval away.
SELECT min(_id, 6) AS ids
FROM (SELECT _id FROM spells GROUP BY _id HAVING sum(_last_t - _first_t + 1) <= max(_last_t) - min(_first_t))
