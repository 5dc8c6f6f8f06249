-- Where a table's bare name is looked up.
USE {{ database | identifier }}.main;
