"""The tables that formats feed, and that analyses and viewers read. Declarations only."""
