"""What a library is worth: on new rows, against chance, and under other settings."""
