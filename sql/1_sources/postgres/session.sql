-- The files of this folder are in PostgreSQL's dialect. These settings last for the transaction.
SELECT
    set_config('transaction_read_only', 'on', true),
    set_config('DateStyle', 'ISO', true),
    set_config('TimeZone', coalesce({{ zone | literal }}, current_setting('TimeZone')), true)
