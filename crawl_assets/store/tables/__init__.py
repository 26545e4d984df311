"""The tables: their schemas, their files and the SQL views over them."""
