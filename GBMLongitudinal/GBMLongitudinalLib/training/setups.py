"""What can be trained and evaluated, by name. Light to import."""

from GBMCommonLib.imaging.sequences import SEQUENCES

TRAINABLE = ("network", "thick-network", "forest", "brain")
NETWORK_STEPS = 18000

SETUPS = {
    "network": ("network", tuple(SEQUENCES)),
    "network-t1c": ("network", ("t1c",)),
    "forest": ("forest", tuple(SEQUENCES)),
}
"""The method and the sequences of each way in which the cases are scored."""
