create table nearness (  -- the graph that a crawl with `order=near` has seen: SiteNode in policy/nearness.py
    crawl bigint not null,
    site bigint not null,
    is_seed boolean not null,
    is_read boolean not null,
    likeness double precision not null,
    turn double precision not null,
    inbound integer not null,
    near_inbound double precision not null,
    votes double precision not null,
    sent_nearness double precision not null,
    vote double precision not null,
    nearness double precision not null,  -- this and the next two are its Estimate
    either_way double precision not null,
    along double precision not null,
    targets {blob},  -- ids of sites, 8 bytes each, little-endian
    sources {blob},
    words text,  -- only for the sample that the text of other sites is compared with
    primary key ({by_crawl[site]})
) {clustered};
create index nearness_sample on nearness (crawl, is_seed) where words is not null;
-- SQLite prefers the primary key to this one unless it holds the two flags too.
create index nearness_seeds on nearness (crawl, site, is_seed, is_read) where is_seed and is_read;
create index nearness_by_turn on nearness (crawl, turn) where is_read;

create table nearness_reviews (  -- Reviews in policy/nearness.py
    crawl bigint primary key,
    bar double precision not null,
    turn double precision not null,
    pending integer not null
) {clustered};
