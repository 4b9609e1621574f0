-- The text that `search` finds. The search index is derived from these two tables, and may be deleted at any time.

create table documents (
    number bigint primary key,  -- its key in the index; a changed document gets a new one, and they commit in rising order
    id bigint not null unique,  -- of its page or entry
    site bigint not null,
    url text not null,
    title text,
    language text,
    published text,  -- as the page or its feed states it
    feed_title text,  -- of an entry
    stored_at text not null,  -- when this text was first stored
    text {blob} not null,  -- Zstandard of UTF-8: the main text, a line feed, and the rest with tabs for its line feeds
    canonical text,  -- the URL that the page names as its own
    is_list boolean not null default false,  -- by its structure, it is a list of other pages
    first_seen text  -- when this id first had a text; null if that is `stored_at`
);

create table text_changes (  -- the latest commits that changed `documents`, for each index to catch up by
    number bigint primary key,  -- no document had a higher one after this change
    stamp bigint not null,  -- random, so that an index of another database, or of one since restored, is known as such
    made_at double precision not null,
    total bigint not null,  -- documents after this change
    removed text not null,  -- JSON: the numbers of the documents that it removed or replaced
    purges boolean not null  -- if so, no index may keep a trace of what has been removed
) {clustered};
