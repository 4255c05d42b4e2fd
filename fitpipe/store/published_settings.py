"""Whether the settings are still those that made the published tables."""

from typing import TYPE_CHECKING

from fitpipe.core.fingerprint import fingerprint
from fitpipe.store.release import Release

if TYPE_CHECKING:
    from fitpipe.core.settings import Settings

# These decide where the tables go and whether they pass, and change no figure.
_NO_FIGURE = {"folder", "warehouse", "publish", "quality"}


def settings_digests(settings: "Settings") -> dict[str, str]:
    """A fingerprint of each top-level setting that a figure depends on."""
    given = settings.model_dump(mode="json", exclude_defaults=True)
    names = sorted(type(settings).model_fields.keys() - _NO_FIGURE)
    return {name: fingerprint(given.get(name)) for name in names}


def changed_settings(settings: "Settings", release: Release) -> list[str]:
    """The top-level settings that were edited since the release was made."""
    published = release.manifest.get("settings", {})
    digests = settings_digests(settings)
    return [name for name, digest in digests.items() if published.get(name, digest) != digest]
