"""The linters of our own. checks/linters.py runs them with the others."""
