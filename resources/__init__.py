"""What a crawl touches: ledger, lake, HTTP and warehouse, each behind one small interface."""
