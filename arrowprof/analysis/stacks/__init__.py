"""Questions about sampled call stacks."""
