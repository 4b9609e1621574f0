import pytest

from squicrawl.policy.actions import is_action

ACTIONS = """
    /?add-to-cart=5 /shop/lamp/?x=1&add_to_wishlist=5 /unsubscribe?u=7 /unsubscribe/a81f/ /wp-login.php?action=logout
    /logout /Account/LogOff /users/sign_out /logout.php?next=/ /cart/add/5 /index.php?route=checkout%2Fcart%2Fadd
    /vote?id=31&how=up /posts/31/vote /vote/31/ /comment/delete.php?c=31 /ucp.php?mode=logout /blog/?action=logout
    /wiki/Cat?action=delete /index.php?task=user.logout /unsubscribe.html?u=7
"""
PAGES = """
    / /how-to-vote /why-i-log-out-of-everything /wiki/Logout /tags/vote /vote /vote/ /vote/2024 /vote?page=2
    /2020/11/03/vote/ /2020/11/logout/ /docs/auth/logout /api/logout.html /help/unsubscribe /?q=logout /?s=add-to-cart
    /index.php?title=Vote&action=history /vote/results/7 /cart /add /watch?v=12 /like/this /?action=view&id=7
"""


@pytest.mark.parametrize("path", ACTIONS.split())
def test_a_link_that_acts(path):
    assert is_action(f"https://a.test{path}")


@pytest.mark.parametrize("path", PAGES.split())
def test_a_page_about_an_action_is_none(path):
    assert not is_action(f"https://a.test{path}")
    assert not is_action(f"https://logout.vote.test{path}")
