"""From a plan to checked values: fetch once, rename, merge. Knows no file format and no Pulumi."""
