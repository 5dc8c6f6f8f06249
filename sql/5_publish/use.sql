-- Lets a reader name the results without their database and schema.
USE riskset_results.{{ schema | identifier }}
