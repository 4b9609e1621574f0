import resource

from tests.cli import only_on, until
from tests.commands.test_crawl import tree
from tests.loopback import Reply, in_turn, page

pytestmark = only_on("sqlite")


def test_a_reset_or_a_body_that_is_cut_or_stalls_is_tried_again(cli, web):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 900\r\n\r\n"
    cut = Reply(raw=head + web.real_bytes(b"<a href=http://kept.test/>"))
    replies = {
        "reset": (in_turn(Reply(raw=b""), Reply(raw=b""), page()), None),
        "cutonce": (in_turn(cut, page()), None),
        "cut": (cut, "incomplete body"),
        "stall": (in_turn(Reply(chunks=[b"<html>", b""], pause=60), page()), None),
        "babble": (Reply(raw=b"SSH-2.0-OpenSSH\r\n"), "malformed response"),
    }
    web.routes = {f"{name}.test/": reply for name, (reply, _) in replies.items()}
    settings = {"RETRY_TIMES": 1, "DOWNLOAD_TIMEOUT": 2}
    items = cli.crawl(seed=" ".join(f"http://{name}.test/" for name in replies), settings=settings).by_url
    assert {name: items[f"http://{name}.test/"]["error"] for name in replies} == {
        name: error for name, (_, error) in replies.items()
    }
    assert "http://kept.test/" in items


def test_many_kept_connections_under_a_low_file_limit(cli, web):
    web.routes = tree(600, 1)
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))}
    items = cli.crawl(seed="http://s0.test/", text=0, options=limit).items
    assert len(items) == 600
    assert all(item["indexed"] for item in items)


def test_the_crawl_waits_while_the_network_is_away(cli, web):
    web.routes = tree(60, 4, wait=0.05)
    process = cli.start(seed="http://s0.test/", settings={"CONCURRENT_REQUESTS": 8, "RETRY_TIMES": 1})
    until(lambda: len(web.hits) > 30)
    web.down()
    until(lambda: "network seems to be down" in process.stderr.readline())
    web.up()
    outcome = cli.finish(process)
    assert len(outcome.items) == 240
    assert all(item["indexed"] for item in outcome.items)
