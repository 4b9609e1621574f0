-- Only a request that fails or redirects writes here, and it spares the report a reading of the whole frontier.
-- SQLite prefers the primary key to it unless it holds `state` too.
create index frontier_failed on frontier (crawl, state, reason, site_number, id) where state = 2;
