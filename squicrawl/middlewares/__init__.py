"""Spider middlewares (`priority`, `handover`) and a downloader middleware (`render`)."""
