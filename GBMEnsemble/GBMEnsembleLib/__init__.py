"""From a few clicks on a contrast T1 to the enhancing tumor (Huo 2013)."""
