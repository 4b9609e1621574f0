"""Scrapy extensions that serve a run: progress, the search index, the size limit, WARC files and `-o` files."""
