"""YAML whose values all stay text, within limits that no real project comes near."""

from collections import Counter
from typing import Any

import yaml

from w2v.errors import UserError

MOST_BYTES, MOST_VALUES, DEEPEST = 1 << 18, 100_000, 20


class _TextLoader(yaml.BaseLoader):
    """Leaves every value a string for its setting to read, so that `no` and `007` stay words."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep=True)
        if len(mapping) < len(node.value):
            [(repeated, _)] = Counter(key.value for key, _ in node.value).most_common(1)
            raise yaml.YAMLError(f"`{repeated}` appears twice in one block")
        empty = [k.value for k, v in node.value if v.value in ("", "~", "null") and not v.style]
        mapping |= {key: {} if key == "triples" else None for key in empty}
        merged = mapping.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, dict):
                raise yaml.YAMLError("`<<` must name a block of settings")
            mapping = other | mapping
        return mapping


def _is_small(text: str | bytes) -> bool:
    """An alias counts as all that it stands for."""
    sizes, opened, total = dict[Any, int](), list[Any](), 0
    for event in yaml.parse(text, yaml.BaseLoader):
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        if total > MOST_VALUES or len(opened) > DEEPEST:
            return False
    return True


def parse_yaml(text: str | bytes, where: str) -> Any:
    try:
        if len(text) <= MOST_BYTES and _is_small(text):
            return yaml.load(text, _TextLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)  # its full text would quote credentials
        place = f"{where}, line {mark.line + 1}," if mark else where
        cause = getattr(error, "problem", None) or error
        raise UserError(f"{place} is not valid YAML: {cause}. Check indents and quotes.") from None
    raise UserError(
        f"{where} is too large: it may have {MOST_BYTES:,} bytes, {DEEPEST} levels, and "
        f"{MOST_VALUES:,} values once its aliases are expanded."
    )
