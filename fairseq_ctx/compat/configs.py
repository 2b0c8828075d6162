"""omegaconf 2.0 copies a node with all that is above it, which costs each command two seconds."""

import copy
from typing import Any

import omegaconf
from omegaconf import DictConfig, ListConfig, nodes


def _copy_below(node: Any, memo: dict[int, Any]) -> Any:
    twin = object.__new__(type(node))
    metadata = copy.copy(node.__dict__["_metadata"])
    metadata.flags = dict(metadata.flags)
    twin.__dict__.update(node.__dict__, _metadata=metadata)
    if isinstance(node, DictConfig | ListConfig):
        twin.__dict__["_content"] = content = copy.deepcopy(node.__dict__["_content"], memo)
        if isinstance(content, dict | list):
            for child in content.values() if isinstance(content, dict) else content:
                if child is not None:
                    child._set_parent(twin)
    return twin


def copy_configurations_quickly() -> None:
    """Has a copy keep its parent as it is, as omegaconf does from 2.1 on."""
    if omegaconf.__version__.startswith("2.0."):
        kinds: list[Any] = [DictConfig, ListConfig, *nodes.ValueNode.__subclasses__()]
        for kind in kinds:
            kind.__deepcopy__ = _copy_below
