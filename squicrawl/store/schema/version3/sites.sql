-- What all crawls know of sites.

create table sites (
    number {serial},  -- the order of discovery, by which the large tables are keyed: see store/keys.py
    id bigint not null unique,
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
    last_seen bigint,  -- when it last answered with a page or a redirect
    nearness double precision,  -- from 0 to 1, to the seeds of the last crawl with `order=near` that met it
    template bigint,  -- of the page at `url`, if that is small enough for a placeholder: policy/placeholders.py
    is_varied boolean not null default false  -- it has also shown a page of its own
);
create index sites_by_owner on sites (owner) where owner is not null;
create index sites_by_template on sites (template, state) where template is not null and not is_varied;
