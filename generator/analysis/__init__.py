"""What a cipher is made of, whichever way its spec was phrased."""
