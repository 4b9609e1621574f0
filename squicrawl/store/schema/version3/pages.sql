create table pages (  -- what the web said of each page, whichever crawl, spider or twin asked: model/pages.py
    site_number bigint not null,
    id bigint not null,  -- shared by the URL's twins, such as its https and www. forms; but see `blank_record` in policy/pages.py
    site bigint not null,
    url text not null,  -- the twin that was last asked
    is_private boolean not null default false,  -- it is one crawl's own, and has no text and no links

    -- The latest request, as the pipelines left its item
    indexed boolean not null,
    status integer,
    error text,
    fetched_at text not null,
    depth integer not null,
    found_on text,
    extra text,  -- JSON: the fields that the user's pipelines added
    failing_since bigint,  -- when its failures, temporary redirects or refusals began

    -- The latest content. It outlasts trouble that may pass. Its text is in `documents`, under the same id.
    revision integer not null default 0,  -- rises whenever the content is replaced or withdrawn
    body_hash bigint,
    may_keep_text boolean not null default false,  -- false if it says noindex, or has been withdrawn
    title text,
    description text,
    language text,
    feed text,
    is_redirect boolean not null default false,  -- its last answer, before any failures since, was a redirect
    links_seen_at bigint not null default 0,
    links {blob},  -- by `pack_links`: the id of each URL on another site, or of its redirect, with that of the site
    primary key (site_number, id)
);
