"""Short instruction sequences for S-boxes and linear maps. Every result is checked."""
