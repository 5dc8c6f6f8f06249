-- The share of the follow-up's rows that are left once they are condensed, and whether that is one a person.

SELECT sum(if(is_unbroken, 1, rows)) / sum(rows) AS share, bool_and(is_unbroken) AS one_each FROM extents
