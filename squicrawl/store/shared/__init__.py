"""What all crawls share: the records of pages and sites, the texts, the graph, blocks and waits."""
