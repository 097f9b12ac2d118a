"""The steps of a component's run. `TazunaSecrets._run_steps` calls them in order."""
