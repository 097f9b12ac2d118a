"""One folder for each file format that describes a run."""
