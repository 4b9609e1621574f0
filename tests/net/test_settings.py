import math

import pytest

from squicrawl.model.errors import BadArgument


@pytest.mark.parametrize(
    "name, value",
    [("SQUICRAWL_DNS_SERVERS", "dns.test"), ("DNS_TIMEOUT", -1), ("DEFAULT_REQUEST_HEADERS", {"A": object()})],
)
def test_a_bad_setting_is_named(connect, name, value):
    with pytest.raises(BadArgument, match=name):
        connect(**{name: value})


@pytest.mark.parametrize("value", ["many", "1.5", -1, math.inf, None])
def test_a_count_must_be_a_whole_number(connect, value):
    with pytest.raises(BadArgument, match="CONCURRENT_REQUESTS must be a whole number from 0"):
        connect(CONCURRENT_REQUESTS=value)
