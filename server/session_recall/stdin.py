"""Standard input, for a thread that waits on it while the others work."""

import os
import sys


def stdin_to_wait_on() -> int:
    """Return a descriptor that reads stdin. On Windows, descriptor 0 reads the null device from then on.

    There a waiting read holds its descriptor, and a native library such as numpy's touches descriptor 0 as it
    loads, so importing one would hang until the next line came.
    """
    if sys.platform != "win32":
        return 0
    private = os.dup(0)
    null = os.open(os.devnull, os.O_RDONLY)
    os.dup2(null, 0)
    os.close(null)
    return private
