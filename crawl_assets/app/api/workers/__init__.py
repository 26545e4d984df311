"""The server's side of work done by outside workers: claims, uploads, receivers, withdrawal."""
