# Simulated: new users of a newer and an older drug, with a row a member and a table of claims.
output: results/censoring.duckdb

followup:
  source: data/members.$format
  id: member_id
  origin: index_date            # the first dispensing
  exit: end_date
  status: reason
  censored: [disenrolled]
  event: [stroke, died]         # they compete
  other: [end of study]

intervals: {width: 30 days, horizon: 720 days}

records:
  admissions_90:
    <<: &claims {source: data/claims.$format, id: member_id, time: service_date}
    where: kind = 'inpatient'
    window: 90 days
  admissions_360: {<<: *claims, where: kind = 'inpatient', window: 360 days}
  diabetes: {<<: *claims, where: diagnosis = 'E11', aggregate: any}
  heart_failure: {<<: *claims, where: diagnosis = 'I50', aggregate: any, window: 360 days}

model:                          # of disenrolment, on the history as it changes
  formula: age + drug + heart_failure + admissions_90
  baseline: "1"

treatment:                      # on the history at the index date
  column: drug
  treated: newer
  formula: age + diabetes + heart_failure + admissions_360

outcome:
  formula: C(drug, ref='older')
  link: cloglog                 # for a hazard ratio
