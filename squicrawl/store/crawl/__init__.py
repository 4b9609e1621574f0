"""What each crawl keeps for itself: its URLs, queues, memos, counts and runs."""
