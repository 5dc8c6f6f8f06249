# The tables in the private schema that the published views read, in the form of tables.yaml.

objects:
  about: One row per table or view that riskset made. It replaces or drops no other.
  columns:
    schema_name: [VARCHAR, The object's schema.]
    name: [VARCHAR, The object's name.]
    signature: [VARCHAR, "A digest of its kind, comment and width. If that has changed, the object is the user's."]
    format_version: [INTEGER, The version of the layout of these results.]

histories:
  about: One row per run of a person's intervals with unchanged history. A lane holds look-back windows as its bits.
  columns: &of_a_spell
    id: [ANY, The person's id.]
    first_t: [INTEGER, The spell's first interval.]
    last_t: [INTEGER, "The spell's last interval. A further last_t_<n> is its last in some cause's risk sets."]
    outcome: [SMALLINT, "How its last interval ends: k for the k-th cause, -k for the k-th event, else 0."]
    continues: [BOOLEAN, Whether the person is at risk in a later interval.]
    share: [DOUBLE, How much of its last interval had passed when observation ended.]
    is_first: [BOOLEAN, Whether it is the person's first spell.]
    treatment_before: [ANY, "The treatment in the person's row before, or NULL."]
    trial_end: [INTEGER, "The last interval of the trial that starts here, or NULL."]
    deviates: [BOOLEAN, Whether that trial ends because the treatment changes.]
    cluster: [ANY, The person's cluster.]
    sampling_weight: [DOUBLE, The person's sampling weight.]
    length: [DOUBLE, The interval's length on the person's calendar.]

spells:
  about: The histories, with their windows and the order within an interval. risk_set, hazards and weights expand it.
  columns: *of_a_spell

models:
  about: One row per fitted model, with what prediction needs.
  columns:
    name: [VARCHAR, The model's name.]
    definition: [VARCHAR, "JSON: settings, frozen levels and knots, limits, standardised coefficients and the histories seen."]
    covariance: ["DOUBLE[]", "Lower triangle, row by row, of the standardised coefficients' covariance."]

covariances:
  about: One row per model and finite estimate, with its row of the lower triangle of each covariance matrix.
  columns:
    model: [VARCHAR, The model's name.]
    position: [INTEGER, "The term's place in the matrices, from 1."]
    term: [VARCHAR, The term's name.]
    covariance: ["DOUBLE[]", Clustered sandwich covariances with the terms up to this one.]
    covariance_model: ["DOUBLE[]", Covariances from the inverse information with the terms up to this one.]
