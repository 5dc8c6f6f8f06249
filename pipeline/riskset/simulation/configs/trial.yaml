# Simulated: a trial with a row for each attended visit.
output: results/censoring.duckdb

followup:
  source: data/visits.$format
  id: subject
  origin: randomised_on
  visit: visit_on
  visit_window: 7 days          # a visit this close to its scheduled time belongs to it
  gaps: uninformative           # someone who skips a visit and comes back is not censored

intervals:                      # the schedule
  width: 4 weeks
  horizon: 24 weeks

model:
  formula: arm + age + score

weights:
  numerator: arm
