"""What everything else builds on: errors, results, labels, and how tables are declared."""
