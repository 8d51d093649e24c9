"""Reports as text, pages, tables and plots."""
