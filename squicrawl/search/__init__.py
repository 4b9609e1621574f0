"""The search index, the query language, and how results are ranked and shown."""
