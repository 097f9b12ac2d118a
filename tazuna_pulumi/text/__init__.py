"""Reading files, YAML and templates into models that know their file, line and column."""
