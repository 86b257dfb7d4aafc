"""The web console: worklist, viewer and reading."""
