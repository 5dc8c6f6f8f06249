# Simulated: "start treatment within three months" against "never start", from a row a person and month.
output: results/censoring.duckdb

followup:
  source: data/months.$format
  id: person_id
  interval: month
  status: status
  censored: [lost]
  event: [died]
  other: [followed]
  ties: censoring_first         # whoever is lost in a month is not seen to die in it

history:
  was_treated: lag(treated, 1, 0) OVER past

model:                          # of dropout
  formula: age + severity
  baseline: "1"

treatment:
  column: treated
  assigned: every_interval
  first_row: pooled             # the first month is like any other
  formula: age + severity
  baseline: "1"

strategies:                     # the chance of treatment that each prescribes; NULL leaves it to usual care
  never: 0
  within_three: CASE WHEN t >= 3 THEN 1 END
  when_severe: was_treated = 1 OR severity > 1

outcome:
  formula: strategy + strategy:t
  baseline: t + I(t**2)
