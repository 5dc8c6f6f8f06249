-- The host's time zone must change no result.
SET TimeZone = 'UTC';
