"""Reads a JSON list of YAML texts, and prints for each what cloud-init makes of it, or null if it refuses."""
import json
import sys

from cloudinit import safeyaml


def read(text):
    try:
        config = safeyaml.load(text.encode())
    except Exception:
        return None
    if config is None:
        config = {}
    if not isinstance(config, dict):
        return None
    config.pop("merge_how", None)
    return ascii(config)


json.dump([read(text) for text in json.load(sys.stdin)], sys.stdout)
