"""Everything that make test runs, and its tally."""
