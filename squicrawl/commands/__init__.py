"""The commands, which parse arguments and print. Scrapy finds each `Command` class, and names it after its module.

Scrapy imports every command to run any one of them, so each imports what does its work only when it runs.
"""
