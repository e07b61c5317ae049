"""Looking after a lake: `label`, `forget`, `compact` and `check`."""
