"""The strict model of the card in tests/card, as the rig runs it."""
