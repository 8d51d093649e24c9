"""Where runs are done, and how their results are kept."""
