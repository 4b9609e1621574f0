"""What is known of a site, whichever crawl found out."""

from enum import IntEnum


class SiteState(IntEnum):
    UNTRIED = 0
    ALIVE = 1
    DEAD = 2
    MOVED = 3  # its front door redirects to another site
    PLACEHOLDER = 4  # parked, or a server's default page
    WALLED = 5  # it answers only with a refusal or a challenge
    FORBIDDEN = 6  # by robots.txt
    BLOCKED = 7


class EdgeKind(IntEnum):
    LINK = 0
    REDIRECT = 1
