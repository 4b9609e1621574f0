create table nearness (  -- the graph that a crawl with `order=near` has seen: Node in policy/nearness.py
    crawl bigint not null,
    site bigint not null,
    is_seed boolean not null,
    is_listed boolean not null,  -- a seed links to it
    is_read boolean not null,
    inbound integer not null,
    near_inbound double precision not null,
    votes double precision not null,
    credits double precision not null,
    likeness double precision not null,
    nearness double precision not null,  -- this and the next two: as its neighbours were last told
    vote double precision not null,
    credit double precision not null,
    targets {blob},  -- ids of sites, 8 bytes each, little-endian
    sources {blob},
    words text,  -- only for the sample that other sites are measured against
    primary key ({by_crawl[site]})
) {clustered};
create index nearness_sample on nearness (crawl, is_seed) where words is not null;
