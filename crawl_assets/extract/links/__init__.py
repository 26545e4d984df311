"""The links of a page: what it points to, and which of them the job follows."""
