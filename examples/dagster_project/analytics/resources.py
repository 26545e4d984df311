"""This project's own resource."""

from pathlib import Path

import dagster as dg
import polars as pl


class Repository(dg.ConfigurableResource):
    folder: str

    def put(self, name: str, frame: pl.DataFrame) -> Path:
        path = Path(self.folder) / f"{name}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        frame.write_csv(path)
        return path
