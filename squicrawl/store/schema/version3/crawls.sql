-- What each crawl keeps for itself. Each store fills in the words in braces.
-- Ids of sites and URLs are hashes (model/urls.py). Times are seconds since 1970 unless they are text.

create table crawls (
    id {serial},
    name text not null unique,  -- the one that was given, or the spider's with the id
    spider text not null,
    key text,  -- for a crawl that was given no name: a hash of the spider, the seeds and the filters
    file_key text,  -- the same, with its seed file's path in place of the seeds
    pass integer not null default 1,
    finished boolean not null default false,  -- if so, the next run begins a new pass
    redirects text not null default '{{}}',  -- JSON: where seeds redirected to, which widens the scope
    model text,  -- JSON: which kinds of link have led to new sites
    arguments text not null  -- JSON
);

create table runs (
    id {serial},
    crawl bigint,  -- null if the run failed before it began
    spider text not null,
    pass integer not null default 0,
    job text,  -- Scrapyd's job id
    process text not null,  -- pid@host
    started_at double precision not null,
    seen_at double precision not null,
    state smallint not null default 0,  -- RunState in model/runs.py
    detail text,
    pages bigint not null default 0,
    indexed bigint not null default 0,
    sites bigint not null default 0,
    rate double precision not null default 0  -- pages a second, lately
);
create index runs_going on runs (crawl) where state = 0;

create table frontier (  -- every URL that a crawl knows: UrlRecord in model/records.py
    crawl bigint not null,
    site_number bigint not null,
    id bigint not null,  -- shared by the URL's twins
    site bigint not null,
    url text not null,
    state smallint not null,  -- 0 skipped, 1 queued, 2 failed, 3 indexed
    reason smallint,  -- a code in `reasons`, or an HTTP status
    tier smallint not null,
    priority integer not null,
    depth integer not null,
    parent bigint,  -- the URL that it was found on
    hint text,
    revisit smallint not null,
    due bigint,  -- when it is to be fetched again
    spacing double precision,
    notes text,  -- JSON: Notes
    parent_site bigint,  -- null if it is the URL's own
    primary key ({by_crawl[url]})
);
create index frontier_by_turn on frontier (crawl, site_number, tier, priority) where state = 1;
create index frontier_by_due on frontier (crawl, revisit, due) where due is not null;
create index frontier_refreshing on frontier (crawl) where tier = 2;
create index frontier_traps on frontier (crawl, site_number, reason) where reason between 20 and 24;

create table deferred_urls (  -- links that wait to enter `frontier`, with its columns: see frontier/backlog.py
    crawl bigint not null,
    id bigint not null,
    site bigint not null,
    url text not null,
    state smallint not null,
    reason smallint,
    tier smallint not null,
    priority integer not null,
    depth integer not null,
    parent bigint,
    hint text,
    revisit smallint not null,
    due bigint,
    spacing double precision,
    notes text,
    parent_site bigint
);

create table reasons (  -- today's wording of model/reasons.py, for the view `urls`
    code smallint primary key,
    wording text not null
) {clustered};

create table queues (  -- a crawl's work on one site: SiteQueue in model/sites.py
    crawl bigint not null,
    site_number bigint not null,
    site bigint not null,
    queued integer not null default 0,
    requests integer not null default 0,
    pages integer not null default 0,
    lane smallint not null,
    priority integer not null,
    standing integer not null default 0,
    status smallint not null,  -- 0 empty, 1 free, 2 held by a run, 3 waiting
    due double precision,  -- when its wait ends
    is_near boolean not null default false,
    history text,  -- JSON: SiteHistory in policy/site.py
    primary key ({by_crawl[site_number]})
);
create index queues_by_turn on queues (crawl, status, lane, priority) where status > 0;
create index queues_by_due on queues (crawl, due) where due is not null;

create table memos (  -- what a crawl remembers of each URL that it has requested
    crawl bigint not null,
    site_number bigint not null,
    id bigint not null,  -- as in `frontier`
    site bigint not null,
    page bigint,  -- the id of its record in `pages`, unless no item of it was stored
    revision integer,  -- of that record, when this crawl last read the page in full
    notes text,  -- JSON: Memo in model/records.py
    links {blob},  -- the ids of the URLs that the crawl took from it, 8 bytes each, little-endian
    primary key ({by_crawl[url]})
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
    kind smallint not null,  -- a state of the frontier, or a Tally in store/crawl/tallies.py
    reason smallint not null,  -- 0 for none
    count bigint not null,
    primary key (crawl, kind, reason)
) {clustered};
