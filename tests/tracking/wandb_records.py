"""Reads the records of an offline W&B run from its .wandb file."""

import json
import struct

from wandb.proto.wandb_internal_pb2 import Record

BLOCK_SIZE, HEADER_SIZE = 32768, 7
FULL_CHUNK, LAST_CHUNK = 1, 4


def iterate_records(path):
    """Yield the records of a .wandb file, which is a LevelDB log with an extra file header."""
    content, offset, pending = path.read_bytes(), HEADER_SIZE, b""
    while offset < len(content):
        if (remaining_in_block := BLOCK_SIZE - offset % BLOCK_SIZE) < HEADER_SIZE:
            offset += remaining_in_block
        _, size, chunk_type = struct.unpack_from("<IHB", content, offset)
        offset += HEADER_SIZE + size
        pending += content[offset - size : offset]
        if chunk_type in (FULL_CHUNK, LAST_CHUNK):
            yield Record.FromString(pending)
            pending = b""


def read_records(run_directory, field):
    """Return the `field` of each record that has it, from all offline W&B runs in `run_directory`, oldest first."""
    paths = sorted(run_directory.glob("wandb/offline-run-*/*.wandb"), key=lambda path: path.stat().st_mtime_ns)
    return [getattr(record, field) for path in paths for record in iterate_records(path) if record.HasField(field)]


def parse_items(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def read_history(run_directory):
    return [parse_items(history.item) for history in read_records(run_directory, "history")]
