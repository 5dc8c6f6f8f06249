output: results.duckdb
followup:
  {source: people.csv, id: id, exit: day, status: status, censored: [lost, moved], event: [died], other: [done]}
intervals: {width: 30, horizon: 180}
measurements:
  - {source: labs.csv, id: id, time: day, columns: [cd4]}
history:
  cd4_root: sqrt(cd4)
model:
  formula: rcs(age, 3) + site + `body mass` + cd4_root
causes:
  lost: {censored: [lost]}
  moved: {censored: [moved], formula: "C(site, ref='south') + cd4_root:t", baseline: t, link: cloglog}
weights: {numerator: arm, by: arm}
