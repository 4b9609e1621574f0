-- This index lets the report find broken links without reading the whole frontier. Only failures and redirects enter it.
-- SQLite prefers the primary key to it unless it holds `state` too.
create index frontier_failed on frontier (crawl, state, reason, site_number, id) where state = 2;
