"""The experiments of `make bench-classic`. Each gives one driver's rows of its tables."""
