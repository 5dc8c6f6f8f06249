# A simulated cohort of people starting HIV treatment, followed for three years.
# The sicker are more often lost to follow-up, so the observed risk of death is too low. Weights correct it.
# Paths count from this file's folder.

output: results/censoring.duckdb

followup:                       # one row a person
  source: data/people.$format
  id: patient_id
  origin: enrolled_on           # each person's time zero
  exit: left_on
  status: outcome
  censored: [lost]              # the process that is modelled
  event: [died]
  other: [completed]

intervals:
  width: 3 months
  horizon: 36 months

measurements:                   # each interval sees the latest value from its start or before
  - source: data/labs.$format
    id: patient_id
    time: drawn_on
    columns: [cd4, viral_load]

history:                        # SQL expressions; `past` is the person's intervals so far
  cd4_root: sqrt(cd4)
  cd4_change: cd4_root - lag(cd4_root, 1, cd4_root) OVER past
  log_viral_load: log10(viral_load)

model:                          # a pooled logistic regression, with an intercept for each interval
  formula: age + sex + site + regimen + cd4_root + cd4_change + log_viral_load

weights:                        # inverse-probability-of-censoring weights, and the curve that they correct
  numerator: regimen
  by: regimen
