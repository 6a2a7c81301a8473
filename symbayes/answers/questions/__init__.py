"""One file for each kind of question. `laws` and `values` choose among them."""
