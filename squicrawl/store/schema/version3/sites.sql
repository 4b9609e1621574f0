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
    last_seen bigint,  -- when it last answered with a page or a redirect
    nearness double precision,  -- from 0 to 1, to the seeds of the last crawl with `order=near` that met it
    template bigint,  -- of the page at `url`, if that is small enough for a placeholder: policy/placeholders.py
    is_varied boolean not null default false  -- it has also shown a page of its own
) {clustered};
create index sites_by_owner on sites (owner) where owner is not null;
create index sites_by_template on sites (template, state) where template is not null and not is_varied;

create table links (  -- the site graph: the sum of `outlinks`
    source bigint not null,
    target bigint not null,
    kind smallint not null,  -- EdgeKind in model/sites.py; a redirect only if none of its pages is a link
    pages integer not null,  -- how many of the source's URLs lead to the target
    redirects integer not null,  -- how many of those redirect
    last_seen bigint not null,
    primary key (source, target)
) {clustered};
create index links_by_target on links (target);

create table outlinks (  -- each URL that links to other sites or redirects, as it was last seen by any crawl
    id bigint primary key,  -- as in the frontier
    site bigint not null,
    kind smallint not null,
    seen_at bigint not null,
    targets {blob} not null,  -- packed ids: those of the URLs that it leads to, then the site of each
    counted {blob} not null  -- packed ids: the sites whose edges count it
);
create index outlinks_that_redirect on outlinks (site) where kind = 1;
