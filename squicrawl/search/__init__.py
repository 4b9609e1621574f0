"""The query language, and how its results are ranked and shown. The index itself is in the store."""
