import sys

from optkit.cli import program

if __name__ == "__main__":
    sys.exit(program())
