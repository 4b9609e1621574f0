"""Decisions, as functions of data: rank, scope, traps, pacing and refreshing."""
