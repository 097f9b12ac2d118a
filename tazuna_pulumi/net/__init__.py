"""Calls to the world outside, for providers and the cluster alike: all end within a time limit."""
