"""What the spider `feeds` keeps: subscriptions, their polls and their entries."""
