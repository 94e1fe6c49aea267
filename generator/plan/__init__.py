"""The plan: the limb-level program that every back end starts from."""
