-- One row per follow-up row that gave no risk-set row.

SELECT id, entry, exit, reason FROM excluded
