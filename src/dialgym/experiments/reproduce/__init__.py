"""The experiments that `dialgym reproduce` runs."""
