"""`python -m riskset` is the `riskset` command."""

from riskset.cli.commands import main

main()
