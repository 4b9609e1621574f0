-- What all crawls know of sites.

create table sites (
    id bigint primary key,
    root text not null,
    first_seen bigint not null,
    inbound integer not null default 0,  -- how many other sites link to it
    title text,
    feed text,
    ready_at double precision not null default 0,  -- no request before this
    delay double precision not null default 0,  -- its Crawl-delay
    owner bigint,  -- the run that holds it, and alone may fetch from it
    state smallint not null default 0,  -- SiteState in model/sites.py
    url text,  -- the address that answered
    moved_to bigint,
    language text,
    description text,
    last_seen bigint,
    nearness double precision  -- from 0 to 1, to the seeds of the last crawl with `order=near` that met it
) {clustered};
create index sites_by_owner on sites (owner) where owner is not null;

create table links (  -- the site graph
    source bigint not null,
    target bigint not null,
    primary key (source, target)
) {clustered};
