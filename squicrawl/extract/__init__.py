"""Bytes in, records out. Nothing here reads a file or the network."""
