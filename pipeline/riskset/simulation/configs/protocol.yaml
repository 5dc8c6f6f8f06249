# Simulated: "start treatment within three months" against "never start", with a clone of everyone under each.
output: results/censoring.duckdb

followup:
  source:
    query: >-
      SELECT *, person_id || '-' || strategy AS clone_id
      FROM 'data/months.$format', (VALUES ('early'), ('never')) AS strategies(strategy)
  id: clone_id
  cluster: person_id            # a person's two clones are not independent
  interval: month
  status: status
  censored: [lost]
  event: [died]
  other: [followed]
  ties: censoring_first         # whoever is lost in a month is not seen to die in it

model:                          # what the causes share
  formula: age + severity
  baseline: "1"

causes:                         # in their order within a month
  dropout:
    censored: [lost]
  started:
    rule: strategy = 'never' AND treated = 1
    eligible: strategy = 'never'
  not_started:                  # untreated at the start of month 4: censored at the end of month 3
    rule: strategy = 'early' AND t > 3 AND treated = 0
    eligible: strategy = 'early' AND t = 3 AND treated = 0

weights:
  by: strategy
