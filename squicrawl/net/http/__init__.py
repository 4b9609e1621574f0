"""One HTTP exchange, by libcurl: the request, the reply as it arrives, and the limits on bodies."""
