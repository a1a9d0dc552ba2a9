"""Train classifiers on labelled images or vectors, and apply them."""
