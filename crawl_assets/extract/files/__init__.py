"""Files as documents: PDF, office formats, EPUB, Markdown, CSV and text."""
