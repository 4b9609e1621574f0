"""How a served page refuses a request."""

import bottle


class VisitorError(bottle.HTTPError):  # type: ignore[misc]
    """An HTTP status with a text that is fit for a visitor. `web.app` shows it on the error page."""
