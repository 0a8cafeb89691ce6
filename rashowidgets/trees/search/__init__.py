"""Branch and bound over subsets of rows, which builds the graph of all good trees."""
