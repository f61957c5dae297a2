"""Fit a Parquet file one batch at a time, so that it never has to fit in memory."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from tqdm import tqdm

from ridgeloss import RidgeObjective


def fit(path: Path, features: list[str], target: str, batch_size: int = 50_000) -> np.ndarray:
    with pq.ParquetFile(path) as file:
        count = -(-file.metadata.num_rows // batch_size)
        progress = tqdm(file.iter_batches(batch_size, columns=[*features, target]), total=count)
        batches = ((batch.select(features), batch[target]) for batch in progress)
        return RidgeObjective.from_batches(batches, alpha=1e-6, fit_intercept=True).minimizer()


rng = np.random.default_rng(0)
area, rooms = rng.uniform(20, 200, 500_000), rng.integers(1, 8, 500_000)
price = 3 * area + 10 * rooms + 50 + rng.normal(size=500_000)
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "houses.parquet")
    pq.write_table(pa.table({"area": area, "rooms": rooms, "price": price}), path, 50_000)
    print(fit(path, ["area", "rooms"], "price").round(1))
