-- From several rows a person to their stretches of observation, and to the end of their follow-up.

-- How long a gap may be and still count as observed, if any may.
CREATE OR REPLACE MACRO bridged_until(exit, origin) AS later_by(exit, {{ plan.bridge }}, origin) + tolerance();
CREATE OR REPLACE MACRO gap_cause() AS {{ plan.statuses.gap_cause }};
CREATE OR REPLACE MACRO gaps_censor() AS {{ plan.censors_gaps | literal }};

-- edges: one row per follow-up row at which anything happens: a start, an end, a gap, an overlap.
-- The many rows that merely continue are passed over, so the steps that follow are small.
CREATE OR REPLACE TABLE edges AS
WITH neighboured AS (
    SELECT
        COLUMNS({{ ["id", "entry", "exit", "outcome"] + plan.person_columns | list }}),
        CASE WHEN lag(id) OVER in_time = id THEN lag(exit) OVER in_time END AS previous_exit,
        CASE WHEN lead(id) OVER in_time = id THEN lead(entry) OVER in_time END AS next_entry
    FROM {{ rows }}
    WINDOW in_time AS ({{ "" if is_in_order else "PARTITION BY id ORDER BY entry, exit" }})
),

continued AS (
    SELECT
        * REPLACE (
            CASE
                WHEN censored_may_continue() AND outcome > 0 AND next_entry <= exit + tolerance() THEN 0
                ELSE outcome
            END AS outcome
        ),
        {{ plan.person_constants | columns(8) }}  -- Constants come only now, since they would slow the sort.
    FROM neighboured
),

judged AS (
    SELECT
        *,
        coalesce(next_entry <= bridged_until(exit, origin) AND outcome IN (0, gap_cause()), FALSE) AS is_bridged,
        coalesce(next_entry > exit + tolerance(), FALSE) AND NOT is_bridged AS is_before_gap
    FROM continued
    WHERE previous_exit IS DISTINCT FROM entry OR next_entry IS DISTINCT FROM exit
        OR outcome <> 0 OR entry = exit OR entry < 0
)

SELECT * REPLACE (
    CASE
        WHEN is_bridged THEN 0
        WHEN gaps_censor() AND is_before_gap AND outcome = 0 THEN gap_cause()
        ELSE outcome
    END::SMALLINT AS outcome
)
FROM judged;

-- stretches: one row per unbroken stretch of observation (entry, exit], and how it ended.
-- The first censoring or event at or after time 0 ends follow-up.
CREATE OR REPLACE TABLE stretches AS
WITH numbered AS (
    SELECT
        *,
        count(*) FILTER (is_before_gap OR outcome <> 0) OVER earlier AS stretch,
        count(*) FILTER (outcome <> 0 AND exit >= 0) OVER earlier AS earlier_ends
    FROM edges
    WINDOW earlier AS (PARTITION BY id ORDER BY entry, exit ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),

joined AS (
    SELECT
        id,
        any_value(COLUMNS(['origin', 'cluster', 'sampling_weight'])),
        min(entry) AS entry,
        max(exit) AS exit,
        sum(outcome)::SMALLINT AS outcome
    FROM numbered
    WHERE earlier_ends = 0
    GROUP BY id, stretch
)

SELECT *, entry = 0 AND exit = 0 AS is_momentary, exit_interval(entry, exit, outcome, origin) AS exit_t
FROM joined
WHERE exit >= 0;

-- people: one row per person. Follow-up ends at the time `stop`, which counts in the interval `stop_t`.
CREATE OR REPLACE TABLE people AS
SELECT
    id,
    any_value(COLUMNS(['origin', 'cluster', 'sampling_weight'])),
    max(exit) AS stop,
    max(exit_t) AS stop_t,
    sum(outcome)::SMALLINT AS outcome,
    bool_or(is_momentary) AS is_momentary
FROM stretches
GROUP BY id;

-- followed: one row per follow-up row, which reaches over a bridged gap, with how its person's follow-up ends.
CREATE OR REPLACE VIEW followed AS
SELECT
    followup.* EXCLUDE (exit, outcome),
    coalesce(bridges.next_entry, followup.exit) AS exit,
    people.stop, people.stop_t, people.outcome, people.is_momentary
FROM followup
LEFT JOIN people USING (id)
LEFT JOIN (FROM edges WHERE is_bridged) AS bridges USING (id, entry, exit);
