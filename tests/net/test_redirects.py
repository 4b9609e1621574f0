import asyncio

import pytest
from scrapy import Request
from scrapy.http import Response

from squicrawl.net.failures import Failure
from squicrawl.net.redirects import follow_redirects


async def count_down(request):
    number = int(request.url.rpartition("/")[2])
    return Response(request.url, 302 if number else 200, {"Location": f"/{number - 1}"})


def follow(start, next_request=lambda request, response, url: Request(url)):
    return asyncio.run(follow_redirects(Request(f"http://a.test/{start}"), count_down, next_request, max_redirects=3))


def test_as_many_redirects_as_are_allowed_are_followed():
    assert follow(3).url == "http://a.test/0"


def test_one_more_fails():
    with pytest.raises(Failure, match="too many redirects"):
        follow(4)


def test_a_redirect_that_is_not_wanted_is_the_result():
    assert follow(3, lambda *_: None).status == 302
