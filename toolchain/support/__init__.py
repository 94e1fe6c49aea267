"""C sources and linker scripts that builds and simulators need."""
