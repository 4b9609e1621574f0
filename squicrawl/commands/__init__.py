"""Argument parsing and printing. Scrapy imports every command to run any, so each imports its work when it runs."""
