"""One reader for every family's tables: files to grids, grids to tables, cells to labels and numbers."""
