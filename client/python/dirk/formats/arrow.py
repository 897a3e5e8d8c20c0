"""Arrow arrays as numpy's."""

import numpy as np
import pyarrow as pa

from .recording import Array

pa.set_memory_pool(pa.system_memory_pool())  # the default one keeps much of what was freed


def to_numpy(column: pa.Array, name: str) -> Array:
    """Lists within lists, of any of Arrow's or Hugging Face's kinds, become dimensions."""
    shape = [len(column)]
    while True:
        column = column.storage if isinstance(column, pa.ExtensionArray) else column
        if column.null_count:
            raise ValueError(f"{name} has missing values")
        if not isinstance(column, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
            return np.asarray(column.to_numpy(zero_copy_only=False)).reshape(shape)
        if isinstance(column, pa.FixedSizeListArray):
            shape.append(column.type.list_size)
        else:
            lengths = np.diff(column.offsets.to_numpy())
            if len(lengths) and lengths.min() != lengths.max():
                raise ValueError(f"{name} has {lengths.min()} values on some steps and {lengths.max()} on others")
            shape.append(int(lengths[0]) if len(lengths) else 0)
        column = column.flatten()
