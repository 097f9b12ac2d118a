"""From validated models to checked values: fetch once, rename, merge. Knows no Pulumi."""
