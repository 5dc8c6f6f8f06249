"""`python -m riskset` is the `riskset` command."""

from riskset.cli import main

main()
