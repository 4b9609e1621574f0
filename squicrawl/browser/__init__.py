"""Rendering in Chromium, through scrapy-playwright. The browser has no network: our client fetches for it."""
