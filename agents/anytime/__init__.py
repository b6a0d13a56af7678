"""The anytime agent: local search from below and proofs from above, until they meet."""
