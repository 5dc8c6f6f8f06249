# Simulated: ten baseline covariates, 1,800 intervals of one day.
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
  width: 1
  horizon: 1800

model:
  formula: x1 + x2 + x3 + x4 + x5 + flag1 + flag2 + flag3 + flag4 + flag5
  baseline: t + I(t**2)
