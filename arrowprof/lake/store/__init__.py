"""Where a lake is kept: files, locks, leases and the manifest."""
