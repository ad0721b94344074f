"""Pairwise L1 distances on a CPU. They are not a matrix product, and `torch.cdist` is ten times slower."""

import numpy as np

from reasoner.runtime.kernels import inline_kernel, kernel
from reasoner.runtime.threads import map_in_threads

TILE_SIZE = 256  # targets whose coordinates stay in the cache for one chunk of points
CHUNK_SIZE = 128  # points in one task of a thread


def compute_l1_distances(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return (n, m) for float32 `points` (n, dim) and `targets` (m, dim)."""
    padding = -points.shape[1] % 4
    points = np.pad(points, ((0, 0), (0, padding)))
    tiles = np.pad(targets, ((0, -len(targets) % TILE_SIZE), (0, padding))).reshape(-1, TILE_SIZE, points.shape[1])
    tiles, out = np.ascontiguousarray(tiles.transpose(0, 2, 1)), np.empty((len(points), len(targets)), np.float32)
    chunks = [slice(start, start + CHUNK_SIZE) for start in range(0, len(points), CHUNK_SIZE)]
    map_in_threads(lambda chunk: _fill_distances(points[chunk], tiles, out[chunk]), chunks)
    return out


@inline_kernel
def _add_four_coordinates(total: np.ndarray, point: np.ndarray, tile: np.ndarray, start: int) -> None:
    a, b, c, d = point[start], point[start + 1], point[start + 2], point[start + 3]
    for target in range(TILE_SIZE):
        first_half = abs(a - tile[start, target]) + abs(b - tile[start + 1, target])
        total[target] += first_half + (abs(c - tile[start + 2, target]) + abs(d - tile[start + 3, target]))


@kernel
def _fill_distances(points: np.ndarray, tiles: np.ndarray, out: np.ndarray) -> None:
    total = np.empty(TILE_SIZE, np.float32)
    for tile_index in range(len(tiles)):
        tile, offset = tiles[tile_index], tile_index * TILE_SIZE
        for row in range(len(points)):
            point, distances = points[row], out[row, offset : offset + TILE_SIZE]
            total[:] = 0
            for start in range(0, len(point), 4):
                _add_four_coordinates(total, point, tile, start)
            for target in range(len(distances)):
                distances[target] = total[target]
