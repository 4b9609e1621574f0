import pytest

from squicrawl.model.errors import BadArgument


@pytest.mark.parametrize(
    "name, value",
    [("SQUICRAWL_DNS_SERVERS", "dns.test"), ("DNS_TIMEOUT", -1), ("DEFAULT_REQUEST_HEADERS", {"A": object()})],
)
def test_a_bad_setting_is_named(connect, name, value):
    with pytest.raises(BadArgument, match=name):
        connect(**{name: value})
