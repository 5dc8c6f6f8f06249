# Simulated: five text covariates, 60 intervals.
output: results/censoring.duckdb

followup:
  source: data/people.$format
  id: id
  exit: last_day
  status: status
  censored: [lost]
  event: [died]
  other: [completed]

intervals:
  width: 30
  horizon: 1800

model:
  formula: age_band + sex + region + plan + diabetes
