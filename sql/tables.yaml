# Every published table and view: what a row is, then each column's type and comment.
# A table marked `per_model` is stored as model_<name>, with a leading `model` column;
# <name> is then a view of the first model.

risk_set:
  about: One row per person and interval at risk, with the history known at the interval's start.
  columns:
    id: &id [ANY, The person's id.]
    t: &t [INTEGER, "The interval's number. Interval t is (b[t-1], b[t]]."]
    censored: &censored [INTEGER, "1 if the person was censored in this interval, else 0."]

sufficient_statistics:
  about: One row per interval and distinct history of the first model's columns.
  columns:
    t: *t
    at_risk: &at_risk [BIGINT, People at risk.]
    censored: [BIGINT, People censored.]

hazards:
  about: One row per person and interval at risk, with the fitted hazard.
  per_model: true
  columns:
    id: *id
    t: *t
    censored: *censored
    hazard: [DOUBLE, "Probability of censoring in this interval, given the history and being at risk at its start."]
    path_uncensored: [DOUBLE, "Product of 1 - hazard over the person's rows through t; not conditional on the future."]

weights:
  about: One row per risk-set row, and per event row that event_first left out, with its censoring weights.
  columns:
    id: *id
    t: *t
    censored: *censored
    event: [VARCHAR, "The outcome event in this interval, or NULL."]
    outcome: [INTEGER, "1 if any outcome event fell in this interval, else 0."]
    weight: [DOUBLE, "1 / the pathwise product over all causes; 0 where censored."]
    stabilized: [DOUBLE, "The numerator's pathwise product / the model's; 0 where censored."]
    weight_truncated: [DOUBLE, "weight, held within the limits in the truncation table; 0 where censored."]
    stabilized_truncated: [DOUBLE, "stabilized, held within the limits in the truncation table; 0 where censored."]
    sampling_weight: [DOUBLE, "The person's sampling weight, or 1. It is not part of the other weights."]
    treated: [INTEGER, "With treatment: 1 if the person is treated in this interval, else 0."]
    treatment_chance: [DOUBLE, "With treatment: its fitted chance in this row, or NULL if it was not assigned here."]
    treatment_weight: [DOUBLE, "With treatment: the product so far of 1 / the chance of what was taken, times the target's multiplier."]
    treatment_stabilized: [DOUBLE, "With treatment: the same, times the numerator's chances."]

outcome_rows:
  about: One row per row of the outcome model, with its columns and a weight above 0. A person may be in several strategies or trials.
  columns:
    id: *id
    t: [INTEGER, "The interval's number; in a trial, from 1 at its start."]
    start: [DOUBLE, "The interval's start, in cohort.time_unit; in a trial, since the trial's."]
    stop: [DOUBLE, The interval's end on the same clock.]
    cluster: [ANY, "With followup.cluster: the independent unit."]
    outcome: [INTEGER, "1 if any outcome event fell in this interval, else 0."]
    event: [VARCHAR, "The outcome event in this interval, or NULL."]
    weight: [DOUBLE, The censoring weight times the treatment weight times the sampling weight.]

cohort:
  about: One row that counts the input and the risk sets.
  columns:
    input_rows: [BIGINT, Rows of the follow-up source.]
    input_people: [BIGINT, People in the follow-up source.]
    people: [BIGINT, "People (ids, which may be clones) in at least one risk set."]
    clusters: [BIGINT, The clusters that they form; NULL without followup.cluster.]
    person_periods: [BIGINT, Rows of risk_set.]
    spells: [BIGINT, Runs of intervals with unchanged history that store those rows.]
    censored: [BIGINT, "Censorings in the risk sets, of every cause."]
    events: [BIGINT, Outcome events in the risk sets' intervals.]
    gaps: [BIGINT, Gaps within a person's follow-up that were neither bridged nor censored at.]
    time_unit: [VARCHAR, "Unit of interval_start and interval_end: days, months, or NULL for the input's own."]

exclusions:
  about: One row per reason why input reached no risk set.
  columns:
    reason: &reason [VARCHAR, A stable code for the reason.]
    description: [VARCHAR, The reason in words.]
    rows: [BIGINT, Input rows that gave no risk-set row.]
    people: [BIGINT, People who are in no risk set at all.]
    exits: [BIGINT, Censored and event exits that fell in no risk set.]

excluded_rows:
  about: One row per follow-up row that gave no risk-set row.
  columns:
    id: *id
    entry: [DOUBLE, "The row's start, counted from the origin."]
    exit: [DOUBLE, "The row's end, counted from the origin."]
    reason: *reason

intervals:
  about: One row per interval with anyone at risk.
  per_model: true
  columns:
    t: *t
    interval_start: [DOUBLE, "b[t-1], in cohort.time_unit."]
    interval_end: &interval_end [DOUBLE, "b[t], in cohort.time_unit."]
    at_risk: *at_risk
    entries: [BIGINT, People at risk now who were not in the interval before.]
    censored: &n_ones [BIGINT, "People censored; in a model of treatment, those treated."]
    events: [BIGINT, "People at risk who leave by an outcome event before the next interval's risk set."]
    other_exits: [BIGINT, "People who leave otherwise: end of follow-up, a gap, the horizon, another cause."]
    observed_hazard: [DOUBLE, censored / at_risk.]
    fitted_hazard: [DOUBLE, Mean of the fitted hazards that are not NULL.]
    marginal_uncensored: [DOUBLE, "Probability of staying uncensored through t, averaged over histories as they evolve, with any sampling weights."]

coefficients:
  about: One row per term.
  per_model: true
  columns:
    term: &term [VARCHAR, The term's name.]
    role: [VARCHAR, "baseline for terms of time alone, else covariate."]
    estimate: [DOUBLE, "On the link's scale; infinite at an exact limit, NULL where a limit left it no rows."]
    std_error: [DOUBLE, "Sandwich standard error, clustered by person or cluster. An outcome model's allows for its weights being estimated."]
    std_error_model: [DOUBLE, Standard error from the inverse information.]
    std_error_fixed_weights: [DOUBLE, "For an outcome model, the sandwich that takes the weights as known; else NULL."]
    statistic: [DOUBLE, estimate / std_error (std_error_model under Firth).]
    p_value: [DOUBLE, Two-sided normal p-value.]
    conf_low: &conf_low [DOUBLE, Lower 95% limit.]
    conf_high: &conf_high [DOUBLE, Upper 95% limit.]
    odds_ratio: [DOUBLE, "exp(estimate): an odds ratio under logit, a hazard ratio under the other links."]
    odds_ratio_low: [DOUBLE, exp(conf_low).]
    odds_ratio_high: [DOUBLE, exp(conf_high).]

covariance:
  about: One row per pair of finite estimates.
  per_model: true
  columns:
    term: *term
    other_term: [VARCHAR, The second term's name.]
    covariance: [DOUBLE, Clustered sandwich covariance.]
    covariance_model: [DOUBLE, Covariance from the inverse information.]

fit:
  about: One row that sums up the fit.
  per_model: true
  columns:
    role: [VARCHAR, "model, cause, numerator, treatment or outcome."]
    formula: &formula [VARCHAR, The formula.]
    baseline: [VARCHAR, The baseline.]
    link: &link [VARCHAR, The link.]
    penalty: [VARCHAR, The penalty.]
    by_interval: [BOOLEAN, Whether each interval has a regression of its own.]
    timing: [VARCHAR, "When, within an interval, its cause was taken to act: start, throughout or end. NULL for treatment and outcomes."]
    ties: [VARCHAR, "event_first if the row of an event is outside its risk sets, else censoring_first."]
    n_people: [BIGINT, People in the fit.]
    n_clusters: [BIGINT, Independent units in the fitted rows.]
    n_rows: &n_rows [BIGINT, "Rows in the fit: rows at a limit count, dropped and ineligible ones do not."]
    n_censored: [BIGINT, "Censorings in those rows; for other models, the treated or the events."]
    n_parameters: &n_parameters [INTEGER, Finite estimates.]
    log_likelihood: &log_likelihood [DOUBLE, Unpenalised log-likelihood.]
    aic: &aic [DOUBLE, -2 log_likelihood + 2 n_parameters.]
    bic: &bic [DOUBLE, -2 log_likelihood + n_parameters ln(n_rows).]
    iterations: [INTEGER, Iterations of IRLS.]
    converged: [BOOLEAN, "Always true: a fit that does not converge is not published."]
    condition_number: [DOUBLE, Largest variance inflation factor of the information matrix.]

comparison:
  about: One row per model of censoring, numerators apart.
  columns:
    model: &model [VARCHAR, The model's name.]
    formula: *formula
    link: *link
    n_rows: *n_rows
    n_parameters: *n_parameters
    log_likelihood: *log_likelihood
    aic: *aic
    bic: *bic
    delta_aic: [DOUBLE, "aic less the least among models of the same rows and kind of likelihood; NULL if alone."]

term_tests:
  about: One row per joint Wald test.
  per_model: true
  columns:
    term: [VARCHAR, "The formula's term, all its coefficients together."]
    hypothesis: [VARCHAR, "no_effect: all are 0, its interactions too. constant_over_time: it does not change with t."]
    statistic: [DOUBLE, Wald chi-square; NULL if the covariance is singular.]
    df: [INTEGER, Degrees of freedom.]
    p_value: [DOUBLE, Upper-tail probability.]

iterations:
  about: One row per iteration of IRLS.
  per_model: true
  columns:
    iteration: [INTEGER, "The iteration's number, from 1."]
    objective: [DOUBLE, "Log-likelihood at its start, with Firth's penalty if there is one."]
    largest_step: [DOUBLE, "Largest change of a coefficient, on standardised columns."]
    halvings: [INTEGER, How often the step was halved.]

calibration:
  about: One row per set of fitted rows, with its observed and expected censoring. Rows at an exact limit are left out.
  per_model: true
  columns:
    kind: [VARCHAR, "interval, decile (of fitted hazard), group, or interval_by_group."]
    variable: [VARCHAR, "The grouping column, or NULL."]
    level: [VARCHAR, "The group's value or range, or the decile's range of hazards; NULL for an interval."]
    position: [INTEGER, "The level's order within its variable, from 1."]
    first_t: [INTEGER, "First interval of the set, or NULL for all."]
    last_t: [INTEGER, "Last interval of the set, or NULL for all."]
    at_risk: [BIGINT, Person-periods.]
    censored: *n_ones
    expected: [DOUBLE, Censorings that the model expects.]
    observed_hazard: [DOUBLE, "censored / at_risk, with sampling weights if there are any."]
    fitted_hazard: [DOUBLE, "expected / at_risk, with sampling weights if there are any."]
    conf_low: [DOUBLE, Lower 95% Wilson limit of observed_hazard.]
    conf_high: [DOUBLE, Upper 95% Wilson limit of observed_hazard.]
    z: [DOUBLE, "Observed less expected, as the signed root of the deviance: about standard normal."]

measurement_ages:
  about: One row per measured column and interval, with the age of the values carried forward.
  columns:
    variable: [VARCHAR, The measured column.]
    t: *t
    interval_end: *interval_end
    measured: [BIGINT, People at risk who have a value.]
    mean_age: [DOUBLE, "Mean time from measurement to the interval's start, in the input's unit (days, with dates)."]
    max_age: [DOUBLE, The longest such time.]

weight_summary:
  about: One row per interval and kind of weight, over the uncensored rows that have one.
  columns: &summary
    t: *t
    interval_end: *interval_end
    kind: &kind [VARCHAR, weight or stabilized.]
    n: [BIGINT, Uncensored rows with a weight.]
    mean: [DOUBLE, Mean.]
    sd: [DOUBLE, Standard deviation.]
    min: [DOUBLE, Minimum.]
    p01: [DOUBLE, 1st percentile.]
    p25: [DOUBLE, Lower quartile.]
    median: [DOUBLE, Median.]
    p75: [DOUBLE, Upper quartile.]
    p99: [DOUBLE, 99th percentile.]
    max: [DOUBLE, Maximum.]
    effective_n: [DOUBLE, "Effective sample size: (sum of weights)^2 / sum of squared weights."]

truncation:
  about: One row per kind of weight, with the limits at which it is truncated.
  columns:
    kind: [VARCHAR, "weight or stabilized; with treatment also combined_<kind>, of censoring and treatment together."]
    lower: [DOUBLE, Lower limit.]
    upper: [DOUBLE, Upper limit.]

balance:
  about: One row per interval and covariate, comparing the uncensored with the risk set that they stand for.
  columns:
    t: *t
    interval_end: *interval_end
    variable: [VARCHAR, "The covariate, or a level of it."]
    smd_unweighted: [DOUBLE, "Mean among the uncensored less the risk set's, in the risk set's standard deviations."]
    smd_weighted: [DOUBLE, "The same, with the uncensored weighted through t and the risk set through t - 1."]

survival:
  about: One row per interval and event value, with the cumulative risk at the interval's end.
  per_model: true
  columns: &curve
    t: *t
    interval_end: *interval_end
    event: &event [VARCHAR, "The event's status value; several values compete."]
    risk: [DOUBLE, "Cumulative risk had nobody been censored; NULL from where some people have no weight."]
    risk_truncated: [DOUBLE, "The same with the stabilised weights truncated; NULL for all but the first of models."]
    risk_unweighted: [DOUBLE, "Cumulative risk without censoring or treatment weights, in the same order within an interval."]
    std_error: [DOUBLE, "Standard error of risk, which allows for the weights being estimated."]
    conf_low: *conf_low
    conf_high: *conf_high
    at_risk: [BIGINT, Ids under observation at the interval's start.]
    events: [BIGINT, Ids with this event in the interval.]
    clusters_at_risk: [BIGINT, "Clusters with such an id: people, where the ids are their clones."]
    cluster_events: [BIGINT, Clusters with this event in the interval.]
    reported: &reported [BOOLEAN, Whether the interval ends at one of the times to report.]

survival_by_group:
  about: One row per baseline group or strategy, interval and event value.
  per_model: true
  columns:
    level: &level [VARCHAR, "The strategy, the treatment or the value of weights.by."]
    <<: *curve

survival_contrasts:
  about: One row per baseline group or strategy other than the reference, interval and event value.
  per_model: true
  columns: &contrasts
    level: *level
    reference: [VARCHAR, The group that it is compared with.]
    t: *t
    interval_end: *interval_end
    event: *event
    risk_difference: [DOUBLE, The group's risk less the reference's.]
    difference_std_error: [DOUBLE, Standard error of risk_difference.]
    difference_low: *conf_low
    difference_high: *conf_high
    risk_ratio: [DOUBLE, The group's risk over the reference's.]
    ratio_std_error: [DOUBLE, Standard error of risk_ratio.]
    ratio_low: *conf_low
    ratio_high: *conf_high
    reported: *reported

restricted_mean:
  about: One row per group, time to report and event value, with the mean time free of that event until then.
  per_model: true
  columns:
    level: &any_level [VARCHAR, "The strategy, the treatment or the value of weights.by; NULL for everyone."]
    t: *t
    interval_end: *interval_end
    event: *event
    mean: [DOUBLE, "The area above the corrected risk curve, in cohort.time_unit."]
    std_error: [DOUBLE, Standard error of mean.]
    conf_low: *conf_low
    conf_high: *conf_high
    reference: [VARCHAR, "The group that it is compared with, or NULL."]
    difference: [DOUBLE, The group's mean less the reference's.]
    difference_low: *conf_low
    difference_high: *conf_high

sensitivity:
  about: One row per group, interval, event value and multiplier, with the risk if censoring is not independent.
  columns:
    level: *any_level
    t: *t
    interval_end: *interval_end
    event: *event
    multiplier: [DOUBLE, The censored have the event at this multiple of the hazard that the weights imply.]
    risk: [DOUBLE, The risk then. 1 gives the corrected curve; 0 and infinity are the bounds.]
    reported: *reported

tipping_points:
  about: With two groups, one row per group, time to report and event value.
  columns:
    level: *level
    t: *t
    interval_end: *interval_end
    event: *event
    multiplier: [DOUBLE, The multiplier in this group alone at which the risk difference is 0; NULL if there is none.]

standardized:
  about: One row per level, interval and event value, with the outcome model's cumulative risk averaged over the population.
  columns:
    level: *any_level
    t: &own_t [INTEGER, "The interval's number; with trials, from 1 at a trial's start."]
    interval_end: *interval_end
    event: *event
    risk: [DOUBLE, The mean risk with everybody set to this level; NULL from where the data cannot support it.]
    std_error: [DOUBLE, "Standard error of risk, which allows for every fitted model."]
    conf_low: *conf_low
    conf_high: *conf_high
    reported: *reported

standardized_contrasts:
  about: One row per level other than the reference, interval and event value, comparing standardised risks.
  columns: *contrasts

table_one:
  about: One row per covariate or level of one, by the treatment in people's first rows, or with trials in each trial's.
  columns:
    variable: &variable [VARCHAR, "The covariate, or a level of it."]
    is_share: [BOOLEAN, "Whether it is a level or a 0/1 column, whose mean is a share."]
    untreated_n: &arm_n [BIGINT, "In this arm: those who have a value, or for a share those who have the level."]
    untreated_mean: &arm_mean [DOUBLE, "The arm's mean, with any sampling weights."]
    untreated_sd: &arm_sd [DOUBLE, Its standard deviation; NULL for a share.]
    treated_n: *arm_n
    treated_mean: *arm_mean
    treated_sd: *arm_sd
    smd_unweighted: &smd [DOUBLE, "The treated's mean less the untreated's, in their pooled standard deviation."]
    untreated_weighted_mean: &weighted_mean [DOUBLE, The arm's mean under the treatment weights; NULL with trials.]
    treated_weighted_mean: *weighted_mean
    smd_weighted: &smd_weighted [DOUBLE, "The same difference of the weighted means, in the same standard deviation."]

treatment_balance:
  about: Where treatment changes, one row per model of it, interval and covariate. Rows are weighted by their own factor.
  columns:
    model: *model
    t: *t
    interval_end: *interval_end
    variable: *variable
    smd_unweighted: *smd
    smd_weighted: *smd_weighted

propensity:
  about: One row per model of treatment, arm and band of the fitted chance of treatment. Bands are 0.2 wide in log odds.
  columns:
    model: *model
    level: [VARCHAR, The treatment that was taken.]
    treated: [INTEGER, "1 if that means treated, else 0."]
    low: [DOUBLE, The band's lowest chance.]
    high: [DOUBLE, Its highest.]
    rows: [BIGINT, Rows in the band.]
    weight: [DOUBLE, "The sum of their own factors, times any sampling weights."]

adherence:
  about: One row per strategy or trial arm and interval, with those who follow it and those who stop.
  columns:
    level: *level
    t: *own_t
    interval_end: *interval_end
    following: [BIGINT, "People, or with trials people's trials, at risk that have followed it so far."]
    deviated: [BIGINT, Those who left it at this interval's start.]
    censored: [BIGINT, Followers who were censored in this interval.]
    events: [BIGINT, Followers who had an event in it.]

arm_weights:
  about: One row per strategy or arm and interval, with the product of censoring and treatment weights in the outcome's rows.
  columns:
    level: *level
    <<: *summary
    t: *own_t

trials:
  about: One row per trial, with who entered it and how that ended.
  columns:
    trial: [INTEGER, The interval in which it starts.]
    eligible: [BIGINT, People who enter it.]
    treated: [BIGINT, Those of them who are treated at its start.]
    untreated: [BIGINT, Those who are not.]
    deviated: [BIGINT, Those whose trial ends by taking the other treatment.]
    censored: [BIGINT, Those who are censored in it.]
    events: [BIGINT, Those who have an event in it.]
    treated_deviated: [BIGINT, Of the treated; the rest of deviated are the untreated's.]
    treated_censored: [BIGINT, Of the treated.]
    treated_events: [BIGINT, Of the treated.]

findings:
  about: One row per diagnostic finding, the most severe first. No finding holds an id.
  columns:
    severity: [VARCHAR, "info, warning or error."]
    code: [VARCHAR, A stable code.]
    model: [VARCHAR, "The model that it concerns, or NULL."]
    message: [VARCHAR, "What was found, and what to do next."]

runs:
  about: One row per published run, kept from run to run. The last made the other tables.
  columns:
    run: [INTEGER, "The run's number, from 1."]
    started_at: [TIMESTAMP, "When it started, in UTC."]
    finished_at: [TIMESTAMP, "When it was published, in UTC."]
    versions: ["MAP(VARCHAR, VARCHAR)", "Versions of riskset, Python and the libraries that compute."]
    config: [JSON, "The config with its defaults, paths and variables resolved, and passwords hidden."]
    fingerprints: ["MAP(VARCHAR, VARCHAR)", A fingerprint of each input; NULL where it can have none.]
    counts: ["MAP(VARCHAR, BIGINT)", Counts of the input and the risk sets.]
    seconds: ["MAP(VARCHAR, DOUBLE)", The time that each step took.]
    coefficients:
      - STRUCT(model VARCHAR, term VARCHAR, estimate DOUBLE, std_error DOUBLE)[]
      - Every model's estimates.
    spell_folder: [VARCHAR, "The folder of its Parquet spells, or NULL if they were copied into the database."]
