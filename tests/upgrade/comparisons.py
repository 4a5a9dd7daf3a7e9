"""Compares the release's JSON with today's, which may have more keys and other wording."""

import math

# These hold sentences for people. Programs go by the keys beside them.
PROSE = {"status", "message", "fix", "text", "evidence", "done"}


def json_type(value):
    return "number" if type(value) in (int, float) else type(value).__name__


def is_same(old, new):
    """A sum of bills differs in its last digit when they are added in another order."""
    return math.isclose(old, new) if isinstance(old, float) else old == new


def differences(old, new, ignored=frozenset(), path=""):
    """Each value of `old` that `new` lacks or has changed. An ignored key need only be there."""
    if json_type(old) != json_type(new):
        return [f"{path}: {old!r} became {new!r}"]

    found = []
    if isinstance(old, dict):
        for key, value in old.items():
            if key not in new:
                found.append(f"{path}.{key} is gone")
            elif key not in ignored and key not in PROSE:
                found += differences(value, new[key], ignored, f"{path}.{key}")
    elif isinstance(old, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            found += differences(*pair, ignored, f"{path}[{index}]")
    elif not is_same(old, new):
        found.append(f"{path}: {old!r} became {new!r}")
    return found


def typed_keys(value, path=""):
    """Every key at any depth, as ".jobs[].id", and for each that is set, ".jobs[].id: number"."""
    found = {path}
    if value is not None:
        found.add(f"{path}: {json_type(value)}")

    if isinstance(value, dict):
        for key, inner in value.items():
            found |= typed_keys(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            found |= typed_keys(inner, f"{path}[]")
    return found


def assert_all_kept(old, new, at_least):
    """`at_least` keeps a list that was read wrongly, and so came out short, from passing."""
    assert len(old) >= at_least, f"only {len(old)} were found in the release: {sorted(old)}"
    lost = sorted(set(old) - set(new))
    assert not lost, "today's build lacks:\n" + "\n".join(map(str, lost))
