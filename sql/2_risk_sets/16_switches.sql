-- Each spell gains the treatment in the person's row before, which says whose model predicts its own.

CREATE OR REPLACE TABLE {{ histories }} AS
SELECT histories.*, CASE WHEN first_t = run_start THEN treatment_before ELSE treatment END AS treatment_before
FROM histories
JOIN runs ON runs.id = histories.id AND first_t BETWEEN run_start AND run_end;
