"""A set of trees as an AND/OR graph, and the questions that it answers without listing them."""
