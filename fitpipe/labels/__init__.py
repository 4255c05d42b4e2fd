"""Turn order lines and their returns into labels. No I/O and no clock."""

from fitpipe.labels.apply import Labelled, label_lines
from fitpipe.labels.areas import SEVERAL, area_name
from fitpipe.labels.comments import read_comments
from fitpipe.labels.reasons import reason_codes
from fitpipe.labels.rules import RULE, RULES, Rule
from fitpipe.labels.sizes import compare_sizes, size_key, size_steps, sizes_far_apart
from fitpipe.labels.version import rules_version
from fitpipe.labels.windows import longest_wait

__all__ = [
    "RULE",
    "RULES",
    "SEVERAL",
    "Labelled",
    "Rule",
    "area_name",
    "compare_sizes",
    "label_lines",
    "longest_wait",
    "read_comments",
    "reason_codes",
    "rules_version",
    "size_key",
    "size_steps",
    "sizes_far_apart",
]
