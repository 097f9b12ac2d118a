"""A program that has handed one of its two Secrets over."""

from tazuna_pulumi import TazunaSecrets

TazunaSecrets.from_config("tazuna", hand_over=["recorded/gone"]).export()
