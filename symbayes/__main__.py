"""The command as a process of its own: `symbayes`, or `python -m symbayes`."""

import gc

_ALLOCATIONS_PER_COLLECTION = 200_000


def run() -> None:
    # Importing SymPy makes many objects and no garbage, so most collections would be wasted.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    from symbayes.cli import main

    try:
        main(prog_name="symbayes")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
