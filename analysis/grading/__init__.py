"""From findings to what a screening programme acts on."""
