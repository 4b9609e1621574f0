from tests.loopback import Reply


def blog(name, day):
    date = f"<pubDate>{day} Jan 2027 00:00:00 GMT</pubDate>"
    heading = f"<title>Post {name}</title><link>http://a.test/{name}</link>"
    item = f"<item>{heading}{date}<description>On {name}</description></item>"
    return Reply(f"<rss><channel><title>Blog {name}</title>{item}</channel></rss>", type="application/rss+xml")


BLOGS = {"a.test/one.xml": blog("one", 1), "a.test/two.xml": blog("two", 2)}
