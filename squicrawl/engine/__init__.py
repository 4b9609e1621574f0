"""One run inside Scrapy: its scheduler, its downloader, and every use of Scrapy's private parts."""
