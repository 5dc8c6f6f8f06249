-- One row per follow-up row that gave no risk-set row.
SELECT _id AS id, _entry AS entry, _exit AS exit, _reason AS reason FROM {{ excluded }}
