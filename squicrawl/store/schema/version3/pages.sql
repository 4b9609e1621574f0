create table pages (  -- the latest item for each URL that any crawl requested
    id bigint primary key,  -- of the exact URL
    site bigint not null,
    url text not null,
    indexed boolean not null,
    status integer,
    title text,
    depth integer not null,
    found_on text,
    fetched_at text not null,
    error text,
    failing_since bigint,
    extra text  -- JSON: the fields that the user's pipelines added
) {clustered};
create index pages_by_site on pages (site, indexed);
