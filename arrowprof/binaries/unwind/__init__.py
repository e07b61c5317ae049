"""From a thread's registers and a copy of its stack to its callers, by call frame information."""
