"""Start the harness: python run.py experiment=chunk_size"""

import sys

from deeppick.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
