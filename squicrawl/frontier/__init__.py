"""What to fetch next, and when. Only `scheduler` and `engine` know of Scrapy; the rest runs on any clock."""
