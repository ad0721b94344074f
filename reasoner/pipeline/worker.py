"""A process of nonzero rank. It receives the config and the data set, processes its shard, and writes no file."""

import sys
import time
from typing import Any

from reasoner.errors import ReasonerError
from reasoner.pipeline.evaluate import evaluate_scorer
from reasoner.pipeline.steps import fit_from_config, initialize_model
from reasoner.runtime import distributed
from reasoner.training.launcher import join_process_group


def main() -> int:
    """Return the exit status."""
    try:
        with join_process_group():
            job: Any = distributed.broadcast_object(None)
            if job is not None:
                config, dataset = job
                scorer = initialize_model(config, dataset)
                fit_from_config(scorer, config, dataset, time.monotonic())
                evaluate_scorer(scorer, dataset, config)
    except ConnectionError:
        return 1
    except ReasonerError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
