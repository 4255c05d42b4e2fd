"""A name for the rules in force."""

import hashlib
import json
from functools import cache

from fitpipe.core.classes import SPELLINGS
from fitpipe.core.settings.labels import Labels
from fitpipe.labels.rules import RULES
from fitpipe.labels.words import FOLDER, data

# Raise this when a change to the code, not the data files, would change a label.
REVISION = 2


def rules_version(settings: Labels) -> str:
    """A short hash of the rule table, its word lists and the settings that shape labels."""
    shaping = settings.model_dump(mode="json", exclude={"returns_complete_through", "few_returns"})
    return _hash(_built_in(), shaping)


@cache
def _built_in() -> str:
    rules = [(rule.name, rule.status, rule.is_unexplained) for rule in RULES]
    return _hash(REVISION, rules, SPELLINGS, {p.stem: data(p.stem) for p in FOLDER.glob("*.toml")})


def _hash(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]
