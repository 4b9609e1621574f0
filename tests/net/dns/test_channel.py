import asyncio
import time
from contextlib import closing

from squicrawl.net.dns.channel import Channels
from tests.loopback import address_of


def test_an_uncached_question_reaches_the_server_though_its_answer_has_just_come(web):
    async def ask_twice():
        with closing(Channels([f"127.0.0.1:{web.dns_port}"])) as channels:
            channel = channels.uncached(timeout=20, tries=1)
            first = channel.ask("a.test")
            while not first.done():  # all in one turn of the loop
                time.sleep(0.005)
                for descriptor in list(channel._sockets):
                    channel._ares.process_read_fd(descriptor)
            return await channels.uncached(timeout=20, tries=1).ask("a.test")

    assert asyncio.run(ask_twice()) == (address_of("a.test"),)
    assert web.lookups == ["a.test", "a.test"]
