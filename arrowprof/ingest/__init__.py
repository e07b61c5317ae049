"""From paths to committed sources. `pipeline` has the steps in order."""
