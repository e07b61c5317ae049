"""Storage: Parquet batches, the manifest that commits them, and the catalog that reads them."""
