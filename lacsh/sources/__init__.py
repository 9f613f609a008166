"""Files as their publishers ship them, read into cells, numbers and units."""
