"""Starts the worker, under its own name so that pickles find its classes."""

from GBMCommonLib.scene.worker import main

if __name__ == "__main__":
    main()
