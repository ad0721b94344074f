"""Train and test a model: python train.py model=attconvbilstm data=kinship. The same as `reasoner train`."""

import sys

from reasoner.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
