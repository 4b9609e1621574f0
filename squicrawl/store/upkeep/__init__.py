"""Work on a database as a whole: backing it up, copying it, and removing a crawl or what is blocked."""
