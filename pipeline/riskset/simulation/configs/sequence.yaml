# Simulated: a trial each month among those never treated before, per protocol.
output: results/censoring.duckdb

followup:
  source: data/months.$format
  id: id
  interval: month
  status: status
  censored: [lost]
  event: [died]
  other: [followed]
  ties: censoring_first         # whoever is lost in a month is not seen to die in it

model:                          # of dropout
  formula: sex + age + marker + treated
  baseline: t + I(t**2)

weights:
  numerator: sex + age

treatment:
  column: treated
  formula: sex + age + marker
  numerator: sex + age
  baseline: t + I(t**2)

trials:
  eligible: naive = 1           # never treated before this month
  analysis: per_protocol

outcome:                        # its columns are as they were at the trial's start
  formula: treated + sex + age + marker + trial + I(trial**2)
  baseline: t + I(t**2)
