"""Lets a run that began under an earlier tuning of its preset go on as it began."""

from collections.abc import Container

from absl import logging

from configs import loading
from configs.schema import Config
from configs.validation import with_inherited

EARLIER = loading.PRESETS / "earlier"  # The presets as releases had them, as NAME.VERSION.yaml.


def as_begun(config: Config, stored: Config, among: Container[str] = Config.model_fields) -> Config:
    """`config`, with a preset's earlier values if `stored` has those where it has today's.

    What the user gave stays, as do the settings that are not `among` those asked for.
    """
    for file in sorted(EARLIER.glob("*.yaml")):
        name = file.name.partition(".")[0]
        earlier, today = loading.load(file), loading.load(name)
        retuned = {
            key: value
            for key, value in earlier
            if value != getattr(today, key) and key in among and key not in config.model_fields_set
        }
        if retuned and all(
            (getattr(stored, key), getattr(config, key)) == (value, getattr(today, key))
            for key, value in retuned.items()
        ):
            logging.info("The run began before %s was retuned, and keeps the old values.", name)
            return with_inherited(config, retuned)
    return config
