"""From rows to Parquet files, and from files to commits."""
