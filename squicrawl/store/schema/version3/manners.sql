-- What all crawls must respect.

create table robots (  -- Robots in policy/robots.py
    site_number bigint not null,  -- 0 for a site that no crawl has listed, such as that of a page's scripts
    id bigint not null,  -- of the origin and our agent name
    site bigint not null,
    expires_at double precision not null,
    checked_at double precision not null,
    failure smallint,  -- a reason
    tries integer not null default 0,
    has_answered boolean not null,
    next_url text,
    redirects integer not null default 0,
    lines text,  -- only those that bind us
    primary key (site_number, id)
);

create table turns (  -- the waits that runs impose on one another
    name text primary key,  -- a site's id, or a server's address
    free_at double precision not null
) {clustered};

create table blocks (  -- Block in policy/blocks.py
    site bigint not null,
    host text not null,
    path text not null,
    root text not null,
    spared text not null default '',
    primary key (site, host, path)
) {clustered};

create table editions (  -- a number that rises with each change, so that a run need not read a table to see one
    name text primary key,
    number bigint not null
) {clustered};
