"""What to fetch next, and when. The store is the frontier, and memory holds only its head."""
