"""The part of the soak that runs in the guest."""
