# Simulated: a row a person and month, with twelve covariates that are new on each.
output: results/censoring.duckdb

followup:
  source: data/months.$format
  id: id
  interval: month
  status: status
  censored: [lost]
  event: [died]
  other: [followed]

model:
  formula: x1 + x2 + x3 + x4 + x5 + x6 + x7 + x8 + x9 + x10 + x11 + x12
