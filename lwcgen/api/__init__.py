"""The public Python API: a module for each job, imported when its names are first used."""
