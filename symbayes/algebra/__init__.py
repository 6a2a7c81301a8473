"""Expression nodes, supports and guarded rewrites that every other layer shares."""
