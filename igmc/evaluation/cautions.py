"""What a reader of an evaluation must know before trusting it."""

from typing import Any


def cautions(summary: dict[str, Any]) -> list[str]:
    found, replay = [], summary.get("replay", {})
    if count := summary["taken_out"]:
        found.append(
            f"{count:,} test pairs were among the model's ratings, and were taken out first. If "
            "the model also trained on them, these figures flatter it."
        )
    if count := replay.get("held_back"):
        found.append(
            f"{count:,} of the model's ratings are no earlier than the test's first, and were held "
            "back until their times. If the model trained on them, its weights still reflect them."
        )
    if count := replay.get("untimed"):
        found.append(
            f"{count:,} of the model's ratings have no time, and count as earlier than the test. "
            "If they are not, these figures flatter it."
        )
    if replay.get("moments") == 1:
        found.append("All test ratings have the same time, so none was added before another.")
    return found
