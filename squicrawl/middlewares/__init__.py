"""Spider middlewares (`priority`, `handover`) and downloader middlewares (`backoff`, `render`)."""
