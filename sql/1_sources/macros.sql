-- What every source does to a single cell. `sources/casts.py` puts these together into a column's cast.

-- Trimmed, with each accent composed in one way.
CREATE OR REPLACE MACRO cell_trimmed(cell) AS
    nfc_normalize(trim(cell, e' \t\r\n' || chr(160) || chr(8239) || chr(12288) || chr(65279)));

-- Trimming is slow, and few cells need it.
CREATE OR REPLACE MACRO cell_is_trimmed(cell) AS regexp_full_match(cell, '[!-~]([ -~]*[!-~])?');

-- NULL where the cell is a word for a missing value.
CREATE OR REPLACE MACRO cell_present(cell, missing := {{ usually_missing | literal }}) AS
    CASE WHEN cell NOT IN missing THEN cell END;

-- Trimmed, and NULL where it is missing.
CREATE OR REPLACE MACRO cell_cleaned(cell, missing := {{ usually_missing | literal }}) AS
    CASE WHEN cell_is_trimmed(cell) THEN cell_present(cell, missing) ELSE cell_present(cell_trimmed(cell), missing) END;

-- As 007 is, which DuckDB would take for seven.
CREATE OR REPLACE MACRO cell_is_code(cell) AS cell >= '00' AND cell < '0:';

-- In any of the spellings of `sources/spellings.py`.
CREATE OR REPLACE MACRO cell_looks_numeric(cell) AS
    coalesce(regexp_full_match(cell, {{ any_number | literal }}), false);

-- DuckDB would take 1_2 for twelve.
CREATE OR REPLACE MACRO cell_number(cell) AS
    CASE WHEN cell >= '!' AND NOT contains(cell, '_') THEN try_cast(cell AS DOUBLE) END;

-- Only if nothing is lost.
CREATE OR REPLACE MACRO cell_narrowed(number, bound) AS
    CASE WHEN number = trunc(number) AND abs(number) < bound THEN number::BIGINT END;

-- R writes 100000 as 1e+05, but only where that is both exact and shorter.
CREATE OR REPLACE MACRO cell_is_r_integer(cell) AS
    regexp_full_match(cell, '[1-9](\.[0-9]*[1-9])?e\+(0[5-9]|1[0-5])')
    AND length(cell) <= try_cast(right(cell, 2) AS INTEGER);

-- An integer that is written just as DuckDB prints it, which is quick to tell.
CREATE OR REPLACE MACRO cell_plain_integer(cell) AS
    CASE WHEN try_cast(cell AS BIGINT)::VARCHAR = cell THEN try_cast(cell AS BIGINT) END;

CREATE OR REPLACE MACRO cell_integer(cell) AS
    CASE
        WHEN regexp_full_match(cell, '(0|-?[1-9][0-9]*)(\.0+)?') THEN try_cast(split_part(cell, '.', 1) AS BIGINT)
        WHEN cell_is_r_integer(cell) THEN try_cast(try_cast(cell AS DOUBLE) AS BIGINT)
    END;

-- The time on the local clock, which is what stands before the offset.
CREATE OR REPLACE MACRO cell_wall_time(cell) AS
    try_cast(regexp_extract(cell, '^.{10}.[0-9:.]+') AS TIMESTAMP);

CREATE OR REPLACE MACRO cell_instant(cell) AS
    try_cast(regexp_replace(regexp_replace(cell, '(UTC|GMT)$', '+00'), '([0-9]) ([-+])', '\1\2') AS TIMESTAMPTZ);

-- With a space for every separator, so that a few formats serve for all.
CREATE OR REPLACE MACRO cell_spaced(cell) AS regexp_replace(cell, '[-/.,: ]+|([0-9])T', '\1 ', 'g');

-- %Y would take 20 for the year 20.
CREATE OR REPLACE MACRO cell_formatted(cell, formats) AS
    CASE WHEN year(try_strptime(cell, formats)) >= 1000 THEN try_strptime(cell, formats)::TIMESTAMP END;

-- A date of digits alone.
CREATE OR REPLACE MACRO cell_compact_date(cell) AS
    CASE WHEN regexp_full_match(cell, '(19|20)[0-9]{6}|99991231') THEN try_strptime(cell, '%Y%m%d') END;

-- SAS and Stata count from 1960, and SPSS from the eve of the Gregorian calendar.
CREATE OR REPLACE MACRO cell_sas_date(n_days) AS DATE '1960-01-01' + floor(n_days)::INTEGER;
CREATE OR REPLACE MACRO cell_stata_time(ms) AS TIMESTAMP '1960-01-01' + to_milliseconds(round(ms)::BIGINT);
CREATE OR REPLACE MACRO cell_sas_time(s) AS cell_stata_time(1000 * s);
CREATE OR REPLACE MACRO cell_spss_time(s) AS TIMESTAMP '1582-10-14' + to_milliseconds(round(1000 * s)::BIGINT);
CREATE OR REPLACE MACRO cell_spss_date(s) AS cell_spss_time(s)::DATE;

-- Stata's %tC also counts the leap seconds, each of which came just before one of these months.
CREATE OR REPLACE MACRO cell_stata_leap_time(ms) AS cell_stata_time(ms - 1000 * len(list_filter(
    [
        197207, 197301, 197401, 197501, 197601, 197701, 197801, 197901, 198001, 198107, 198207, 198307, 198507, 198801,
        199001, 199101, 199207, 199307, 199407, 199601, 199707, 199901, 200601, 200901, 201207, 201507, 201701
    ],
    lambda leap, nth: cell_stata_time(ms - 1000 * (nth - 1)) >= make_date(leap // 100, leap % 100, 1)
)));
