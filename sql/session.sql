-- The host's time zone must change no result.
SET TimeZone = 'UTC';
-- A table that is written to a file is compressed as it is made, by every thread and in little memory.
SET write_buffer_row_group_count = 1;
