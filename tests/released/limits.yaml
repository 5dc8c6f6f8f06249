# Nobody in the east is censored, so that level is at its limit.
output: results.duckdb
schema: limits
followup:
  source: people.csv
  id: id
  exit: day
  status: status
  censored: [moved]
  event: [died]
  other: [done, lost]
  ties: event_first
intervals: {width: 60, horizon: 180}
model: {formula: age + region}
weights: {numerator: "1"}
