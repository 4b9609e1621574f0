"""Getting bytes from the web. The rest of the crawler asks `network.Network`, which joins the parts below it."""
