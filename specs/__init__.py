"""The bundled ciphers."""
