-- Adds this run to the history of runs.
INSERT INTO {{ runs }} BY NAME
SELECT
    (SELECT coalesce(max(run), 0) + 1 FROM {{ runs }}) AS run,
    $started_at AS started_at,
    $finished_at AS finished_at,
    $versions::JSON AS versions,
    $config AS config,
    $fingerprints::JSON AS fingerprints,
    $counts::JSON AS counts,
    $seconds::JSON AS seconds,
    (
        SELECT list(struct_pack(model, term, estimate, std_error) ORDER BY rowid)
        FROM {{ coefficients }}
    ) AS coefficients,
    $spell_folder AS spell_folder
