"""Topics among points that each have a category, such as the cells of a tissue."""
