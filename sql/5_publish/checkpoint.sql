-- Moves what was committed from the write-ahead log into the results file, which can then be renamed alone.
CHECKPOINT riskset_results
