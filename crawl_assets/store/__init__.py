"""What a home keeps: the ledger, the lake, the tables over them and the journal."""
