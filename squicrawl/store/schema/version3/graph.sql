-- The site graph. It is derived from `pages`: see store/shared/graph.py.

create table uncounted_pages (  -- those whose links the tables below do not have yet
    site bigint not null,
    id bigint not null
);

create table outlinks (  -- each page that links to other sites or redirects, as it was last counted
    site_number bigint not null,
    id bigint not null,  -- as in `pages`
    site bigint not null,
    kind smallint not null,  -- EdgeKind in model/sites.py
    seen_at bigint not null,
    targets {blob} not null,  -- as `pages.links`
    counted {blob} not null,  -- packed ids: the sites whose edges count it
    primary key (site_number, id)
);
create index outlinks_that_redirect on outlinks (site_number) where kind = 1;

create table edges (  -- the sum of `outlinks`; the view `links` gives it by the ids of the sites
    source_number bigint not null,
    target_number bigint not null,
    kind smallint not null,  -- a redirect only if none of its pages is a link
    pages integer not null,  -- how many of the source's pages lead to the target
    redirects integer not null,  -- how many of those redirect
    last_seen bigint not null,
    primary key (source_number, target_number)
) {clustered};
create index edges_by_target on edges (target_number);
