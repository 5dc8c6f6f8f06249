-- The host's time zone must change no result.
SET TimeZone = 'UTC';
SET enable_progress_bar = false;
