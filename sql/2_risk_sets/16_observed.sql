-- One row per stretch of observation, placed on the grid. Only the survival curve reads this.
-- It starts a share `entry_share` into interval `entry_t`, and ends a share `exit_share` into `exit_t`.

CREATE OR REPLACE TABLE observed AS
WITH cut_by_rules AS (
    SELECT stretches.* REPLACE (
        CASE WHEN broken_t IS NULL THEN exit ELSE least(exit, boundary(censored_t, origin)) END AS exit,
        CASE WHEN broken_t IS NULL THEN outcome WHEN exit_t >= censored_t THEN cause ELSE 0 END AS outcome
    )
    FROM stretches
    LEFT JOIN deviations USING (id)
    WHERE broken_t IS NULL OR censored_t IS NOT NULL
),

placed AS (
    SELECT
        *,
        greatest(following(entry, origin), first_interval()) AS entry_t,
        CASE WHEN is_momentary THEN 1 ELSE closing(exit, origin) END AS end_t,
        coalesce(end_t > horizon(), FALSE) AS is_past_horizon
    FROM cut_by_rules
    WHERE entry < exit OR is_momentary
)

SELECT
    id,
    cluster,
    sampling_weight,
    entry_t,
    -- Below 0, so that an event at time 0 finds everyone at risk.
    CASE WHEN closing(entry, origin) < entry_t THEN -1 ELSE share_of(entry, entry_t, origin) END AS entry_share,
    least(end_t, horizon()) AS exit_t,
    CASE
        WHEN is_past_horizon OR following(exit, origin) > end_t THEN 1
        ELSE share_of(exit, end_t, origin)
    END AS exit_share,
    CASE WHEN is_past_horizon THEN 0 ELSE outcome END::SMALLINT AS outcome
FROM placed
WHERE entry_t <= least(end_t, horizon());
{% if plan.group %}

-- A person's group is their first value of this column. The follow-up's own is known for people in no risk set too.
CREATE OR REPLACE TABLE observed AS
WITH first_values AS (
    SELECT id, arg_min_null(COLUMNS([{{ plan.group_column | literal }}]), first_t)
    FROM {{ "histories" if plan.group_column in plan.history.columns else "covered WHERE exit > 0 OR first_t <= last_t" }}
    GROUP BY id
)

FROM observed LEFT JOIN first_values USING (id);
{% endif %}
