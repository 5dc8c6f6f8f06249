"""The results file: publishing in one transaction, reading and exporting."""
