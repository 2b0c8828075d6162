"""Runs several trainings under one `torchrun`, which would take seconds to start for each."""

import json
import sys
from pathlib import Path

from fairseq.models import distributed_fairseq_model
from harness import train

# fairseq names a GPU to PyTorch's wrapper, which a CPU model must not have.
wrap = distributed_fairseq_model.DistributedDataParallel
distributed_fairseq_model.DistributedDataParallel = lambda device_ids, output_device, **options: (
    wrap(**options)
)

for data, folder, flags in json.loads(Path(sys.argv[1]).read_text()):
    train(data, Path(folder), flags, "--distributed-backend gloo")
