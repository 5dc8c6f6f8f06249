# Simulated: twenty baseline covariates, 60 intervals.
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
  formula: >-
    x1 + x2 + x3 + x4 + x5 + x6 + x7 + x8 + x9 + x10
    + flag1 + flag2 + flag3 + flag4 + flag5 + flag6 + flag7 + flag8 + flag9 + flag10
