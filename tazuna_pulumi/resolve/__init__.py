"""Turns a plan into checked values: fetch once, rename, merge. It knows no Pulumi."""
