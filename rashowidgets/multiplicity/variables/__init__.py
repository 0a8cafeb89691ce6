"""What the good models make of each variable."""
