"""From a patient's visits to compartments, trends, disagreement and response (Meier 2016)."""
