"""What can be trained and evaluated, by name. Light to import."""

from GBMLongitudinalLib.compartments.methods import SEQUENCES

TRAINABLE = ("network", "forest", "brain")
NETWORK_STEPS = 8000

SETUPS = {
    "network": ("network", tuple(SEQUENCES)),
    "network-t1c": ("network", ("t1c",)),
    "forest": ("forest", tuple(SEQUENCES)),
}
"""The method and the sequences of each way in which the cases are scored."""
