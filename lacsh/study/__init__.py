"""From a study file's settings and its sources to `Data`, and from files to a first study file."""
