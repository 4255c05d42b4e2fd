"""A name for the rules in force."""

import hashlib
import json

from fitpipe.core.classes import SPELLINGS
from fitpipe.core.settings.labels import Labels
from fitpipe.labels.rules import RULES
from fitpipe.labels.words import FOLDER, data

# Raise this when a change to the code, not the data files, would change a label.
REVISION = 2


def rules_version(settings: Labels) -> str:
    """A short hash of the rule table, its word lists and the settings that shape labels."""
    parts = [
        REVISION,
        [(rule.name, rule.status, rule.is_unexplained) for rule in RULES],
        SPELLINGS,
        {path.stem: data(path.stem) for path in FOLDER.glob("*.toml")},
        settings.model_dump(mode="json", exclude={"returns_complete_through", "few_returns"}),
    ]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]
