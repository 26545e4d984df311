"""An item's pipeline: steps over batches of records. Only a job that has one loads polars."""
