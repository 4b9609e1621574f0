"""One run inside Scrapy: its scheduler and its downloader."""
