# Simulated: ten baseline covariates, four measured about every six of 60 intervals, and three that read the past.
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

measurements:
  - {source: data/labs.$format, id: id, time: day, columns: [lab1, lab2, lab3, lab4]}

history:
  lab1_before: lag(lab1, 1, lab1) OVER past
  lab2_first: first_value(lab2) OVER past
  lab3_lowest: min(lab3) OVER past

model:
  formula: >-
    x1 + x2 + x3 + x4 + x5 + flag1 + flag2 + flag3 + flag4 + flag5 + lab1 + lab2 + lab3 + lab4
    + lab1_before + lab2_first + lab3_lowest
