"""`python -m lwcgen` is the `lwcgen` command."""

import sys

from lwcgen.cli import main

if __name__ == "__main__":
    sys.exit(main())
