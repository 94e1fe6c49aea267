"""From a checked cipher to the best code for a target."""
