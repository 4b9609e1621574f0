"""The search index, the query language, and how results are ranked and shown. `results.search` is the way in."""
