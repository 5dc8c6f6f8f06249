# Simulated: members of a health plan, with a row for each span of enrolment and a table of claims.
output: results/censoring.duckdb

followup:
  source: data/enrolment.$format
  id: member_id
  origin: index_date
  entry: start_date
  exit: end_date
  exit_inclusive: true          # a span that ends on 31 December covers that day
  bridge: 45 days               # a shorter lapse is ignored; a longer one is disenrolment
  status: >-
    CASE WHEN end_date = death_date THEN 'died'
         WHEN end_date = DATE '2023-12-31' THEN 'end of data'
         ELSE 'disenrolled' END
  censored: [disenrolled]
  event: [died]
  other: [end of data]

intervals:
  width: 30 days
  horizon: 720 days

records:                        # each looks back from the interval's start
  admissions_90:
    <<: &claims {source: data/claims.$format, id: member_id, time: service_date}
    where: kind = 'inpatient'
    window: 90 days
  admissions_360: {<<: *claims, where: kind = 'inpatient', window: 360 days}
  emergencies_180: {<<: *claims, where: kind = 'emergency', window: 180 days}
  office_visits_90: {<<: *claims, where: kind = 'office', window: 90 days}
  dispensings_90: {<<: *claims, where: kind = 'pharmacy', window: 90 days}
  diabetes: {<<: *claims, where: diagnosis = 'E11', aggregate: any}
  heart_failure: {<<: *claims, where: diagnosis = 'I50', aggregate: any, window: 360 days}
  depression: {<<: *claims, where: diagnosis = 'F32', aggregate: any, window: 360 days}
  paid_180: {<<: *claims, aggregate: sum, column: paid, window: 180 days}
  days_since_visit: {<<: *claims, where: kind = 'office', aggregate: since_last}

history:
  log_paid: ln(1 + paid_180)

model:
  formula: >-
    age + sex + admissions_90 + admissions_360 + emergencies_180 + office_visits_90 + dispensings_90
    + diabetes + heart_failure + depression + log_paid + days_since_visit

weights:
  numerator: age + sex
