-- The share of the follow-up's rows that are left once they are condensed.

SELECT sum(if(is_unbroken, 1, rows)) / sum(rows) AS share FROM extents
