create table listed_sites (  -- each site that is or was among a crawl's seeds: store/crawl/roles.py
    crawl bigint not null,
    site bigint not null,
    is_listed boolean not null,  -- false once its last seed has been taken away
    is_from_file boolean not null,  -- the crawl's seeds came from a seed file
    notes text,  -- JSON: the other columns of its row in that file
    primary key (crawl, site)
) {clustered};
