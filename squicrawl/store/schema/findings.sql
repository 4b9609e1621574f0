-- Only a request that fails or redirects writes here, and it spares the report a reading of the whole frontier.
create index frontier_failed on frontier (crawl, reason, id) where state = 2;
