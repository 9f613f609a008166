"""The index over the years, measured with the outcome year's ruler. docs/years.md has the method."""
