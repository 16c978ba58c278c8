"""make soak: a seeded mix of operations from several processes, beside checked traffic."""
