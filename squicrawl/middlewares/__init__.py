"""A spider middleware (`priority`) and a downloader middleware (`render`)."""
