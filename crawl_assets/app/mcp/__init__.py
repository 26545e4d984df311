"""The MCP server, through which an assistant reads the web and the crawled tables."""
