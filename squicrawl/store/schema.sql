-- Version 1. Each store fills in the words in braces.
-- Ids of sites, URLs and entries are hashes (see urls.py). Times are seconds since 1970 unless they are text.

-- What all crawls share --

create table sites (
    id bigint primary key,
    root text not null,
    first_seen bigint not null,
    inbound integer not null default 0,  -- how many other sites link to it
    title text,
    feed text,
    ready_at double precision not null default 0,  -- no request before this
    delay double precision not null default 0,  -- its Crawl-delay
    owner bigint  -- the run that holds it, and alone may fetch from it
) {clustered};
create index sites_by_owner on sites (owner) where owner is not null;

create table links (  -- the site graph
    source bigint not null,
    target bigint not null,
    primary key (source, target)
) {clustered};

create table blocks (
    site bigint primary key,
    root text not null
);

create table robots (
    id bigint primary key,  -- of the origin and our agent name
    site bigint not null,
    lines text not null,  -- only those that bind us
    fetched_at double precision not null
);

create table pages (  -- the latest result for each URL requested
    id bigint primary key,  -- of the exact URL
    site bigint not null,
    url text not null,
    indexed boolean not null,
    status integer,
    title text,
    depth integer not null,
    found_on text,
    fetched_at text not null,
    error text
) {clustered};
create index pages_by_site on pages (site, indexed);

create table entries (
    id bigint primary key,  -- of the feed and the entry's guid
    site bigint not null,  -- of the entry's URL
    feed_site bigint not null,
    url text not null,
    feed text not null,
    title text,
    published text
);

create table documents (  -- the text that `search` finds
    number {serial},  -- its key in the search index
    id bigint not null unique,  -- of its page or entry
    site bigint not null,
    url text not null,
    title text,
    text {blob} not null  -- Zstandard of UTF-8: the content, a line feed, the navigation
);

-- What each crawl keeps for itself --

create table crawls (
    id {serial},
    name text not null unique,  -- a hash of the spider, the seeds and the scope
    spider text not null,
    arguments text not null,  -- JSON
    pass integer not null default 1,
    finished boolean not null default false,  -- if so, the next run begins a new pass
    redirects text not null default '{{}}',  -- JSON: where seeds redirected to, which widens the scope
    model text  -- JSON: which kinds of link have led to new sites
);

create table runs (
    id {serial},
    crawl bigint not null,
    pass integer not null,
    job text,  -- Scrapyd's job id
    process text not null,  -- pid@host
    started_at double precision not null,
    seen_at double precision not null,
    outcome text,  -- null while it runs
    detail text,
    pages bigint not null default 0,
    indexed bigint not null default 0,
    sites bigint not null default 0
);

create table frontier (  -- every URL that a crawl knows
    crawl bigint not null,
    id bigint not null,  -- shared by the URL's twins
    site bigint not null,
    url text not null,
    state smallint not null,  -- 0 skipped, 1 queued, 2 failed, 3 indexed
    reason text,  -- why it was skipped or failed
    priority integer not null,
    depth integer not null,
    parent bigint,  -- the URL that it was found on
    hint text,  -- the link's place and words, to rank it by; null keeps the priority as it is
    once boolean not null,  -- a new pass leaves it alone
    notes text,  -- JSON: see Notes in frontier/records.py
    primary key (crawl, id)
) {clustered};
create index frontier_by_turn on frontier (crawl, site, priority) where state = 1;

create table queues (  -- a crawl's work on one site
    crawl bigint not null,
    site bigint not null,
    queued integer not null default 0,
    pages integer not null default 0,  -- requested, over all passes
    reached boolean not null default false,  -- whether any page was indexed
    priority integer not null,
    standing integer not null default 0,  -- what its budget adds to its best URL's priority
    due double precision,  -- null: nothing queued; -1: held by a run; 0: free to take; else put off until then
    memory text,  -- JSON: see SiteMemory in frontier/records.py
    primary key (crawl, site)
) {clustered};
create index queues_by_turn on queues (crawl, due, priority) where due is not null;

create table memos (  -- what a crawl remembers of a fetched URL or a feed entry, for its next pass
    crawl bigint not null,
    id bigint not null,
    site bigint not null,
    notes text,  -- JSON: see Memo in frontier/records.py
    links {blob},  -- the ids of the URLs that it leads to, 8 bytes each, little-endian
    primary key (crawl, id)
);

create table hits (  -- a hunt's findings
    crawl bigint not null,
    id bigint not null,
    keyword text not null,
    site bigint not null,
    url text not null,
    count integer not null,
    summary text,
    primary key (crawl, id, keyword)
) {clustered};

create table tallies (  -- running counts, so that `status` reads no large table
    crawl bigint not null,
    name text not null,  -- a state of the frontier, 'sites' or 'reached'
    reason text not null,
    count bigint not null,
    primary key (crawl, name, reason)
) {clustered};

-- Each URL once, as the crawl that got furthest with it saw it.
create view urls as
select f.url, s.root, f.state = 3 as indexed, f.state = 1 as queued, f.reason, f.depth, f.crawl, f.id
from frontier f join sites s on s.id = f.site
where not exists (
    select 1 from crawls c cross join frontier g
    where c.id <> f.crawl and g.crawl = c.id and g.id = f.id and (g.state, g.crawl) > (f.state, f.crawl)
);
