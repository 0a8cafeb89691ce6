"""What every `Model` offers to the world outside this package."""
